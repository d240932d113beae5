description: Decides a warranty claim by the policy. Describe the fault as the question.

inputs:
  part:
    description: What has failed.
    options: [frame, fork, battery, motor, display, other]
  months:
    type: integer
    description: Since handover.
    minimum: 0
  limiter_altered:
    type: boolean
    default: false

steps:
  limits:
    do: rule
    description: What no judgement may override.
    rules:
      - when: {limiter_altered: true}
        then: void
        because: Cover ends if the speed limiter is altered.
      - when: {months: {gt: 84}}
        then: expired
        because: No part is covered for more than 84 months.
      - when: {part: [battery, motor, display], months: {gt: 24}}
        then: expired
        because: The battery, motor and display are covered for 24 months.
      - when: {part: other, months: {gt: 12}}
        then: expired
        because: Other parts are covered for 12 months.
    next:
      - when: {decision: none}
        to: read_policy
      - to: decline

  decline:
    do: synthesize
    text: "Decision: {decision}. {because}"

  read_policy:
    do: retrieve
    route: vector
    top_k: 4
    next: cause

  cause:
    do: decide
    options:
      covered: It is a manufacturing fault.
      wear: It is normal wear from use.
      damage: It is damage from an accident or misuse.
    next:
      - when: {decision: none}
        to: abstain
      - when: {confidence: {gte: 0.8}}
        to: find_grounds
      - to: review

  review:
    do: review
    back: cause
    next: find_grounds

  find_grounds:
    do: retrieve
    route: vector
    question: "{because} {question}"
    top_k: 2
    next: report

  report:
    do: synthesize
    style: report
    lead: "Decision: {decision}."
    instructions: In two sentences, give the policy's grounds for the decision.
    next: check

  check:
    do: verify
    next:
      - when: {support: {gte: 0.8}}
        to: end
      - to: report
        max_times: 2
      - to: bare

  bare:
    do: synthesize
    description: The decision stands without a report that the policy doesn't bear out.
    text: "Decision: {decision}."
