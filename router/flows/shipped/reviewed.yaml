description: Answers if the support is high enough, and otherwise waits for a review.

inputs:
  min_support:
    type: number
    description: Below this, the run pauses.
    default: 0.5
    minimum: 0

steps:
  classify:
    do: classify
    next:
      - when: {related: false}
        to: abstain
      - to: retrieve

  retrieve:
    do: retrieve
    next: write

  write:
    do: synthesize
    next: check

  check:
    do: verify
    next:
      # A draft that follows a rejection is reviewed too, whatever its support.
      - when: {has_answer: true, support: {gte: {input: min_support}}, review: none}
        to: end
      - when: {has_answer: false, can_escalate: true}
        to: retrieve
        max_times: 3
      - to: review

  review:
    do: review
    back: write
