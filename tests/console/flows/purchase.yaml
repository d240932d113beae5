description: <b>Decides</b> small orders, and has the rest reviewed.

inputs:
  amount: {type: number, minimum: 0, description: In pounds.}
  kind: {options: [parts, tools]}
  urgent: {type: boolean, default: false}

steps:
  limits:
    do: rule
    rules:
      - {when: {amount: {lt: 100}, kind: parts, urgent: true}, then: allow}
      - {when: {amount: {gte: 0}}, then: refuse}
    next:
      - {when: {decision: allow}, to: end}
      - to: review

  review:
    do: review
    back: limits
