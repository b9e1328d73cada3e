// What the operator's API answers. The Rust types of the same names say what each field means.

interface TaskSummary {
  id: string;
  contextId: string;
  state: string;
  since: string;
  agent: string;
  caller: string;
  realm: string;
  skill: string;
  step: string;
  tokens: number;
}

interface TaskPage {
  tasks: TaskSummary[];
  nextPageToken: string | null;
  count: number;
  isCountExact: boolean;
  isIndexing: boolean;
}

interface Attempt {
  began: string;
  ended: string | null;
  cause: string | null;
}

interface StepDetail {
  name: string;
  stage: string;
  isInDoubt: boolean;
  attempts: Attempt[];
  result: string | null;
}

interface TaskDetail {
  task: TaskSummary;
  cause: string | null;
  waits: { kind: string; name: string; until: string | null }[];
  traceId: string | null;
  retryOf: string | null;
  timeline: { time: string; kind: string; text: string }[];
  eventsLeftOut: number;
  steps: StepDetail[];
  remoteTasks: { name: string; id: string; agent: string; ended: string | null }[];
  webhooks: { id: string; origin: string; pending: number; lost: { time: string; cause: string } | null }[];
  checkpoints: Record<string, string>;
}

interface Acted {
  outcome: string;
  task?: TaskSummary;
}

interface BatchItem {
  task: TaskSummary;
  result: Acted | null;
  error: string | null;
}

interface Overview {
  tasks: Record<string, number>;
  ended: Record<string, { count: number; perMinute: number } | undefined>;
  failures: { count: number; cause: string; task: TaskSummary }[];
  oldestWaits: TaskSummary[];
  replicas: { id: string; isThis: boolean; renewed: string; expires: string; format: number; tasks: number }[];
  tokens: { caller: string; realm: string; tokens: number }[];
  isIndexing: boolean;
}
