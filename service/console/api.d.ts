// The fields of the HTTP API that the console reads. /openapi.json has the rest.

declare namespace Api {
  interface Page {
    total: number;
    limit: number;
    offset: number;
  }

  interface Key {
    name: string | null;
    role: "read" | "write" | "admin";
    collections: string[] | null;
    has_filter: boolean;
    has_daily_limit: boolean;
    is_person: boolean;
  }

  interface Collection {
    name: string;
    documents: number;
    passages: number;
    entities: number;
  }

  interface DocumentSummary {
    id: string;
    title: string;
    passages: number;
    warnings: string[];
  }

  interface Document {
    id: string;
    title: string;
    text: string;
    metadata: Record<string, unknown>;
    warnings: string[];
  }

  interface FileError {
    file: string;
    detail: string;
  }

  interface SyncedSource {
    name: string;
    kind: string;
    location: string;
    every_s: number;
    status: "waiting" | "running" | "done" | "failed";
    next_run_at: string;
    last_run: {
      started_at: string;
      finished_at: string;
      added: number;
      replaced: number;
      removed: number;
      unchanged: number;
      detail: string | null;
      errors: FileError[];
    } | null;
  }

  interface Job {
    id: string;
    status: "queued" | "running" | "done" | "cancelled" | "failed";
    created_at: string;
    total: number;
    done: number;
    detail: string | null;
    errors: FileError[];
    result: { added: number; replaced: number; unchanged: number; warnings: string[] };
    enrichment: { facts: number } | null;
  }

  /** A piece of a document. Only a query's sources say where in it they start. */
  interface Place {
    document_id: string;
    text: string;
    start?: number;
  }

  interface Source extends Place {
    number: number;
    title: string;
    headings: string[];
    page: number | null;
    metadata: Record<string, unknown>;
    cited: boolean;
  }

  interface SourcePath {
    sources: number[];
    via: string[];
    relations: { head: string; relation: string; tail: string; source: number }[];
  }

  interface Routing {
    probabilities: Record<string, number>;
    thresholds: Record<string, number>;
    reason: string;
    attempts: { route: string; support: number | null }[];
  }

  interface Computation {
    planned_by: string;
    language: "sql" | "cypher" | "arithmetic";
    query: string;
    rows: { cells: Record<string, string>; sources: number[] }[];
    total_rows: number;
  }

  interface Usage {
    llm_calls: number;
    prompt_tokens: number;
    completion_tokens: number;
    cost_usd: number | null;
  }

  interface Response {
    run_id: string;
    status: string;
    answer: string | null;
    answered_by: string | null;
    route: string;
    routing: Routing;
    sources: Source[];
    paths: SourcePath[];
    hops: { query: string; answer: string | null; sources: number[] }[];
    computation: Computation | null;
    usage: Usage;
    latency_ms: { total: number; route: number; retrieve: number; synthesize: number };
    cached: { run_id: string; created_at: string } | null;
    warnings: { code: string; message: string }[];
    flow: FlowVersion | null;
    decision: Decision | null;
    workers: Worker[];
    resolved_query: string | null;
    precedents: Precedent[];
  }

  interface FlowVersion {
    name: string;
    version: string;
  }

  interface Decision {
    choice: string;
    probabilities: Record<string, number>;
    decided_by: string;
    is_calibrated: boolean;
  }

  interface Worker {
    name: string;
    question: string;
    route: string;
    status: string;
    conclusion: string | null;
    error: string | null;
  }

  interface Precedent {
    run_id: string;
    query: string;
    answer: string;
    document_ids: string[];
  }

  interface Input {
    type: "string" | "number" | "integer" | "boolean" | "date";
    description: string;
    options: string[] | null;
    default: string | number | boolean | null;
    minimum: number | null;
    maximum: number | null;
  }

  interface Flow {
    name: string;
    description: string;
    inputs: Record<string, Input>;
    is_draft: boolean;
    error: string | null;
  }

  interface Branch {
    id: string;
    source: string;
    target: string;
    label: string;
  }

  interface CountedBranch extends Branch {
    taken: number;
  }

  interface Step {
    name: string;
    kind: string;
    worker: string | null;
    start_ms: number;
    end_ms: number;
    has_failed: boolean;
    note: string | null;
    model_calls: { prompt_tokens: number; completion_tokens: number }[];
    passages: unknown[];
  }

  interface Feedback {
    verdict: string;
    answer: string | null;
    note: string | null;
    trusted: boolean;
    created_at: string;
  }

  interface RunSummary extends Pick<
    Response,
    "run_id" | "status" | "route" | "answer" | "usage" | "latency_ms" | "flow"
  > {
    created_at: string;
    collection: string;
    query: string;
    conversation_id: string | null;
    feedback: Feedback | null;
  }

  interface Run extends Response, RunSummary {
    request: { route: string; flow: string | null; inputs: Record<string, unknown> };
    chart: { description: string; start: string; branches: Branch[] };
    branches: string[];
    steps: Step[];
  }

  interface Conversation {
    id: string;
    first_question: string;
    turns: number;
    updated_at: string;
  }

  interface Gap {
    id: string;
    question: string;
    count: number;
    unanswered: number;
    rejected: number;
    last_asked: string;
    wordings: { question: string; count: number }[];
    nearest_pages: Pick<Source, "document_id" | "title" | "headings" | "page">[];
  }

  interface GapPage {
    gaps: Gap[];
    runs: number;
    counted: number;
  }

  interface Review {
    id: string;
    run_id: string;
    created_at: string;
    collection: string;
    flow: FlowVersion;
    query: string;
    inputs: Record<string, unknown>;
    draft: string | null;
    support: number | null;
    decision: Decision | null;
    options: string[];
    sources: Source[];
    notes: string[];
    rejections_left: number;
    may_read_run: boolean;
  }

  interface Period {
    runs: number;
    routes: Record<string, number>;
    means: Record<string, number | null>;
  }

  interface Coverage {
    flow: FlowVersion | null;
    runs: number;
    branches: CountedBranch[];
  }

  interface RunStats {
    current: Period;
    previous: Period;
    drift: { measure: string; p_value: number | null; has_drifted: boolean }[];
    coverage: Coverage[];
  }

  interface Alias {
    name: string;
    reason: string;
    source: Place | null;
  }

  interface EntitySummary {
    id: string;
    name: string;
    type: string | null;
    passages: number;
  }

  interface Neighbour extends EntitySummary {
    relations: string[];
  }

  interface Fact {
    head: string;
    relation: string;
    tail: string;
    valid_to: string | null;
    source: Place;
  }

  interface Entity extends EntitySummary {
    aliases: Alias[];
    namesakes: EntitySummary[];
    neighbours: Neighbour[];
    facts: Fact[];
    sources: Place[];
  }

  interface CommunitySummary {
    id: string;
    level: number;
    parent: string | null;
    label: string;
    passages: number;
    summary: string;
    is_written: boolean;
    sources: Place[];
  }

  interface Community extends CommunitySummary {
    children: CommunitySummary[];
    documents: { id: string; title: string; passages: number }[];
    entities: EntitySummary[];
  }

  interface EvalJob {
    id: string;
    collection: string;
    status: Job["status"];
    stage: "drafting" | "asking";
    done: number;
    total: number;
    questions: number;
    tokens: number;
    cost_usd: number | null;
    notes: string[];
    detail: string | null;
    created_at: string;
  }

  type Thresholds = Record<string, number>;

  interface Figures {
    accuracy: number;
    net: number;
    tokens: number;
    cost_usd: number | null;
    latency_ms: number;
  }

  interface Tuning {
    best: Thresholds;
    frontier: (Thresholds & Figures)[];
    before: Figures;
    after: Figures;
    changes: Record<string, { mean: number; low: number; high: number }>;
    notes: string[];
    is_gain: boolean;
  }

  interface ThresholdSweep {
    questions: number;
    current: Thresholds;
    steps: Record<string, number[]>;
    figures: Record<keyof Figures, (number | null)[]>;
    tuning: Tuning | null;
    declined: string | null;
  }

  /** A row of an eval's `report.json`. */
  interface ReportRow {
    suite: string;
    route: string;
    type: string;
    accuracy: number | null;
    recall_at_5: number | null;
    prompt_tokens: number | null;
    completion_tokens: number | null;
    latency_p50_ms: number | null;
  }
}
