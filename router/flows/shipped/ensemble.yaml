description: Takes the vector and graph routes at once, and answers from their merged evidence.

steps:
  classify:
    do: classify
    next:
      - when: {related: false}
        to: abstain
      # Whole documents, themes and computed rows aren't rankings, so there is nothing to merge.
      - when: {route: [long_context, global, facts]}
        to: retrieve
      - to: routes

  routes:
    do: fan_out
    routes: [vector, graph]
    next: merge

  merge:
    do: merge
    next: write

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
      - when: {route: merged}
        to: read_whole
        max_times: 1
      - when: {route: {not: long_context}, can_escalate: true}
        to: retrieve
        max_times: 3
      - to: abstain

  read_whole:
    do: retrieve
    route: long_context
    next: write
