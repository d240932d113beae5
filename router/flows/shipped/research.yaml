description: Splits a many-sided question, and has workers answer its parts in parallel.

steps:
  dispatch:
    do: fan_out
    max_workers: 6
    max_conclusion_tokens: 150
    next:
      - when: {workers: 0}
        to: classify
      - to: merge

  merge:
    do: merge
    next: conclude

  conclude:
    do: synthesize
    next: check_conclusion

  check_conclusion:
    do: verify
    next:
      - when: {supported: true}
        to: end
      - to: set_out

  set_out:
    do: synthesize
    description: The workers' conclusions stand, even if they couldn't be drawn together.
    style: list

  classify:
    do: classify
    description: A simple question goes the way that it would with no flow.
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
      - when: {supported: true}
        to: end
      - when: {can_escalate: true}
        to: retrieve
        max_times: 3
      - to: abstain
