// What the back end sends: the protocol's JSON, in which any field may be left out, and its own lines.

interface Part {
  text?: string;
  raw?: string;
  url?: string;
  data?: unknown;
  filename?: string;
  mediaType?: string;
  metadata?: Record<string, unknown>;
  /** Ours, in place of a file's bytes that were too many to keep over a reload. */
  isDropped?: boolean;
}

interface Message {
  messageId?: string;
  contextId?: string;
  taskId?: string;
  role?: string;
  parts?: Part[];
}

interface Artifact {
  artifactId?: string;
  name?: string;
  description?: string;
  parts?: Part[];
}

interface TaskStatus {
  state?: string;
  message?: Message;
  timestamp?: string;
}

interface Task {
  id?: string;
  contextId?: string;
  status?: TaskStatus;
  artifacts?: Artifact[];
  history?: Message[];
}

interface TaskEvent {
  task?: Task;
  message?: Message;
  /** Whether the message's first text goes on from the one before it. */
  append?: boolean;
  statusUpdate?: { status?: TaskStatus };
  artifactUpdate?: { artifact?: Artifact; append?: boolean };
}

interface AgentInterface {
  url?: string;
  protocolBinding?: string;
  protocolVersion?: string;
  tenant?: string;
}

interface SecurityScheme {
  apiKeySecurityScheme?: { description?: string; location?: string; name?: string };
  httpAuthSecurityScheme?: { description?: string; scheme?: string };
  oauth2SecurityScheme?: { description?: string };
  openIdConnectSecurityScheme?: { description?: string };
  mtlsSecurityScheme?: { description?: string };
}

interface Skill {
  id?: string;
  name?: string;
  description?: string;
  tags?: string[];
  examples?: string[];
  securityRequirements?: Card['securityRequirements'];
}

interface Field {
  /** Empty if it is the whole value. */
  path: string[];
  kind: 'text' | 'integer' | 'number' | 'boolean' | 'json' | { choice: unknown[] };
  description: string;
  isRequired: boolean;
  default: unknown;
  range: [number | null, number | null];
}

interface TypedSkill {
  id: string;
  mediaType: string;
  fields: Field[];
}

/** A question's form, with the part that answers it but for its data. */
interface Blank {
  fields: Field[];
  askedBy: string | null;
  answer: Part;
}

/** A line of a tap's recording. */
type Tapped = { exchange: number; time?: string } & (
  | Wire
  | { kind: 'call'; binding: string; version: string; operation: string; request: object }
  | { kind: 'card' | 'result' | 'event'; card?: unknown; result?: unknown; event?: unknown }
  | { kind: 'error'; reason: string }
  | ({ kind: 'finding' } & Finding)
  | { kind: 'end'; ending: 'complete' | 'callerLeft' | 'brokeOff' | 'unreachable'; milliseconds: number }
);

interface Card {
  name?: string;
  description?: string;
  version?: string;
  documentationUrl?: string;
  provider?: { organization?: string; url?: string };
  supportedInterfaces?: AgentInterface[];
  capabilities?: {
    streaming?: boolean;
    pushNotifications?: boolean;
    extendedAgentCard?: boolean;
    extensions?: { uri?: string; description?: string; required?: boolean }[];
  };
  securitySchemes?: Record<string, SecurityScheme>;
  securityRequirements?: { schemes?: Record<string, { list?: string[] }> }[];
  defaultInputModes?: string[];
  defaultOutputModes?: string[];
  skills?: Skill[];
}

interface Finding {
  level: 'MUST' | 'SHOULD';
  section: string;
  rule: string;
  verdict: 'passed' | 'failed' | 'skipped';
  detail: string;
}

interface Description {
  card: Card;
  received: string | null;
  findings: Finding[];
  skills: TypedSkill[];
  signature: { state: 'absent' | 'unchecked' | 'verified' | 'invalid' | 'badKeys'; detail?: string };
  preferred: number | null;
  caller: Fingerprint;
  overridden: string[];
}

/** Stands for the credentials that the visitor typed, and for those that the page cannot see. It holds no secret. */
interface Fingerprint {
  typed: string;
  ambient: string;
}

type MarkdownElement =
  | { kind: 'paragraph' | 'quote' | 'codeBlock' | 'item' | 'rule' | 'headRow' | 'row' | 'cell' }
  | { kind: 'emphasis' | 'strong' | 'strikethrough' | 'code' }
  | { kind: 'heading'; level: number }
  | { kind: 'list'; start: number | null }
  | { kind: 'table'; alignments: string[] }
  | { kind: 'link' | 'image'; url: string };
type MarkdownEvent = { start: MarkdownElement } | { text: string } | 'end';

type HeaderList = [string, string][];
type WireRequest = { kind: 'request'; method: string; url: string; headers: HeaderList; body: string };
type Wire =
  | WireRequest
  | { kind: 'reply'; status: number; headers: HeaderList }
  | { kind: 'body'; text: string }
  | { kind: 'trailers'; headers: HeaderList };

interface Failure {
  name: string;
  message: string;
  /** Whether the call surely never reached the agent. */
  unsent?: boolean;
}

/** Something about a call that is no part of its answer. It has one of these. */
interface Note {
  warning?: string;
  finding?: Finding;
  /** Why the connection broke. */
  broken?: string;
  resumed?: boolean;
  error?: Failure;
  /** What the page did about it. */
  info?: string;
}

interface Line extends Note {
  agents?: { name: string; tenant: string }[];
  wire?: Wire;
  card?: Description;
  result?: unknown;
  change?: TaskEvent;
  decoded?: unknown;
  markdown?: MarkdownEvent[][];
  form?: Blank;
  tapped?: { records: Tapped[]; missed: number };
}

/** The result of each operation that the page calls and that is no stream. */
interface Results {
  GetTask: Task;
  CancelTask: Task;
  ListTasks: { tasks?: Task[]; nextPageToken?: string; totalSize?: number };
  GetExtendedAgentCard: Card;
}

/** What the visitor typed: headers by their name, and keys for a query or a cookie by their scheme's. */
interface Credentials {
  headers: HeaderList;
  keys: Record<string, string>;
}

/** One line of a task's timeline. It has no time if it happened before we looked. */
type Entry = { at?: Date } & (
  | { kind: 'message'; message: Message }
  | { kind: 'status'; status: TaskStatus }
  | { kind: 'artifact'; artifact: Artifact; chunks: number }
  | { kind: 'note'; note: Note }
);

/** A message that is being written. */
interface Draft {
  text: string;
  data: string;
  files: Part[];
}

interface JSON {
  rawJSON?(text: string): unknown;
}
