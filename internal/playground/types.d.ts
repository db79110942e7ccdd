// The parts of api/openapi.yaml that the playground reads.

type JsonObject = Record<string, unknown>;

interface Message {
  role: string;
  content?: string | { type: string; text?: string | null }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments?: string | null } }[] | null;
  tool_call_id?: string | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
}

interface ToolCall {
  tool_call_id: string;
  name: string;
  args: unknown;
}

interface Pending extends ToolCall {
  kind: string;
}

interface Timed {
  step: number;
  started_ms: number;
  duration_ms: number;
}

interface Execution extends ToolCall, Timed {
  status: string;
  attempts: number;
  repairs?: string[];
  truncated?: boolean;
  approval?: { approved: boolean; decided_by: string; reason?: string };
}

interface Invocation {
  message: Message;
  execution: Execution;
}

interface Problem {
  code: string;
  detail: string;
  retryable?: boolean;
  request_id?: string;
  run_id?: string;
}

interface RunSummary {
  id: string;
  status: string;
  stop_reason?: string;
  model: string;
  created_at: string;
  caller?: string;
  user?: string;
  conversation?: string;
  pending: Pending[];
}

interface Run extends RunSummary {
  output: string;
  messages: Message[];
  executions: Execution[];
  steps: (Timed & { model: string })[];
  warnings: string[];
  usage: { prompt_tokens: number; completion_tokens: number; total_tokens: number; cached_tokens: number };
  error?: Problem;
}

interface RunList {
  runs: RunSummary[];
  next_cursor?: string;
}

interface Decision {
  tool_call_id: string;
  approve: boolean;
  reason?: string;
}

interface ConversationSummary {
  id: string;
  caller: string;
  user?: string;
  title: string;
  updated_at: string;
}

interface ConversationList {
  conversations: ConversationSummary[];
  next_cursor?: string;
}

interface Conversation extends ConversationSummary {
  last_run_id?: string;
  messages: Message[];
}

interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Tool {
  name: string;
  description: string;
  parameters: Schema;
  source: string;
  policy: { effect: string; approval: string; timeout_ms: number; inject?: Record<string, string> };
}

interface ToolList {
  tools: Tool[];
  sources: { name: string; status: string; error?: string; skipped?: number }[];
}

// What TypeScript's own library lacks.

interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): unknown;
}

declare function SwaggerUIBundle(options: JsonObject): unknown;
