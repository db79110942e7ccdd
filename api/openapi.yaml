openapi: 3.0.3
info:
  title: toolchat
  version: "1"
  description: |
    toolchat runs the tool-calling loop for its clients. Post messages; the service binds its tools to the model, runs
    the calls that the model asks for, and returns the whole transcript.

    Messages have OpenAI's chat format. Statuses, reasons and codes in replies are open strings: expect new values.
    An unknown field is refused in a request and tolerated in a message.
servers:
  - url: /
security:
  - apiKey: []
  - {}
tags:
  - {name: chat, description: The tool-calling loop.}
  - {name: tools, description: The server's tools.}
  - {name: runs, description: Stored runs and their approvals.}
  - {name: conversations, description: Transcripts that the service keeps.}
  - {name: openai, description: "OpenAI's own protocol, with the loop behind it."}
  - {name: operations, description: Probes and metrics.}

paths:
  /v1/chat:
    post:
      operationId: chat
      tags: [chat]
      summary: Run the loop
      description: |
        Asks the model, runs its calls, and repeats until it answers. With `stream`, the reply is server-sent events:
        `text` and `reasoning` (TextEvent), `tool_call` (ToolCallEvent), `tool_result` (ToolResultEvent), and last `done` (Run).
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChatRequest"}
            examples:
              question:
                value:
                  messages: [{role: user, content: "What is 123 * 456?"}]
              clientTool:
                summary: A tool that the client runs
                value:
                  messages: [{role: user, content: "Where am I?"}]
                  client_tools: [{name: locate, description: Returns the user's city.}]
      responses:
        "200": {$ref: "#/components/responses/RunOrEvents"}
        "202": {$ref: "#/components/responses/Accepted"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/tools:
    get:
      operationId: listTools
      tags: [tools]
      summary: List the tools that the caller may use
      responses:
        "200":
          description: The tools, sorted by name, and the state of their sources.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolList"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/tools/{name}/invoke:
    post:
      operationId: invokeTool
      tags: [tools]
      summary: Run one tool
      description: |
        Takes arguments or a whole `pending` entry. A tool that fails is still a 200: see the execution's `status`.
        A tool that needs approval is refused with `approval_required`.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: calculate}
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/InvokeRequest"}
            example: {args: {expression: "123 * 456"}}
      responses:
        "200":
          description: The tool message and its execution.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Invocation"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/runs:
    get:
      operationId: listRuns
      tags: [runs]
      summary: List stored runs, newest first
      description: Lists the caller's own runs and those of the callers that it oversees.
      parameters:
        - {name: status, in: query, schema: {type: string}, example: requires_action}
        - {name: tool, in: query, description: Only runs that called this tool., schema: {type: string}}
        - {name: conversation, in: query, schema: {type: string}}
        - {name: since, in: query, description: Only runs created at or after this time., schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Caller"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RunList"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}:
    parameters:
      - $ref: "#/components/parameters/RunId"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getRun
      tags: [runs]
      summary: Read a stored run
      responses:
        "200": {$ref: "#/components/responses/Run"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteRun
      tags: [runs]
      summary: Delete a stored run
      description: A run that is running or part of a conversation is a 409. An overseer may not delete, and gets a 403.
      responses:
        "204": {description: The run is gone.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/events:
    get:
      operationId: followRun
      tags: [runs]
      summary: Follow a stored run's events
      description: Sends the events so far and then those to come, as `/v1/chat` streams them, up to `done`.
      parameters:
        - $ref: "#/components/parameters/RunId"
        - $ref: "#/components/parameters/User"
        - {name: Last-Event-ID, in: header, description: Resumes after this event., schema: {type: string}}
      responses:
        "200":
          description: Server-sent events.
          content:
            text/event-stream:
              schema: {$ref: "#/components/schemas/EventStream"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      tags: [runs]
      summary: Cancel a stored run
      description: |
        Stops a running run, or closes the pending calls of a paused one. A finished run stays as it is.
        An overseer may not cancel, and gets a 403.
      parameters:
        - $ref: "#/components/parameters/RunId"
        - $ref: "#/components/parameters/User"
      responses:
        "200": {$ref: "#/components/responses/Run"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/approvals:
    post:
      operationId: decideApprovals
      tags: [runs]
      summary: Approve or deny a run's waiting calls
      description: Decides all of the run's pending approvals at once, and goes on with the run as `/v1/chat` does.
      parameters:
        - $ref: "#/components/parameters/RunId"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ApprovalRequest"}
            example:
              decisions: [{tool_call_id: call_1, approve: false, reason: The order was refunded last week.}]
      responses:
        "200": {$ref: "#/components/responses/RunOrEvents"}
        "202": {$ref: "#/components/responses/Accepted"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/conversations:
    get:
      operationId: listConversations
      tags: [conversations]
      summary: List conversations, latest first
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Caller"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConversationList"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/conversations/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}, example: order-1042}
      - $ref: "#/components/parameters/User"
      - $ref: "#/components/parameters/Caller"
    get:
      operationId: getConversation
      tags: [conversations]
      summary: Read a conversation
      description: An id is unique for one caller and `user`, so give the `user` that made the conversation.
      responses:
        "200":
          description: The conversation.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Conversation"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteConversation
      tags: [conversations]
      summary: Delete a conversation and its runs
      description: An overseer may not delete, and gets a 403.
      responses:
        "204": {description: The conversation is gone.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/chat/completions:
    post:
      operationId: createChatCompletion
      tags: [openai]
      summary: Run the loop behind OpenAI's chat completions
      description: |
        The model also gets the server's `read` tools, which run unseen. Tools in the request are the client's own
        and come back as `tool_calls`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CompletionRequest"}
            example:
              messages: [{role: user, content: "What is 123 * 456?"}]
      responses:
        "200":
          description: The last message, or with `stream` OpenAI's chunks.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Completion"}
            text/event-stream:
              schema: {$ref: "#/components/schemas/EventStream"}
        4XX: {$ref: "#/components/responses/OpenAIError"}
        5XX: {$ref: "#/components/responses/OpenAIError"}

  /v1/models:
    get:
      operationId: listModels
      tags: [openai]
      summary: List the models that the caller may use
      responses:
        "200":
          description: The models.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelList"}
        4XX: {$ref: "#/components/responses/OpenAIError"}
        5XX: {$ref: "#/components/responses/OpenAIError"}

  /healthz:
    get:
      operationId: getHealth
      tags: [operations]
      summary: Say that the process is up
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        4XX: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      operationId: getReadiness
      tags: [operations]
      summary: Say whether chat requests can be served
      description: A 503 while the local model is not ready.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [operations]
      summary: Read Prometheus metrics
      description: A 404 if `metrics_listen` has moved them to a listener of their own.
      responses:
        "200":
          description: Prometheus' text format.
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: Needed once the service has keys.

  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Stores the run. A repeat joins, replays or resumes it; the same key with another body is a 422.
      schema: {type: string, minLength: 1, maxLength: 255}
    RunId:
      {name: id, in: path, required: true, schema: {type: string}, example: run_01JH2Q8Z4M7T9V3X5K6N0P1R2S}
    User:
      {name: user, in: query, description: Only what belongs to this end user., schema: {type: string}}
    Caller:
      {name: caller, in: query, description: "Only what belongs to this key, which must be the caller or one that it oversees.", schema: {type: string}}
    Limit:
      {name: limit, in: query, description: The size of a page; 20 if absent., schema: {type: integer, minimum: 1, maximum: 100}}
    Cursor:
      {name: cursor, in: query, description: The `next_cursor` of the page before., schema: {type: string}}

  responses:
    Run:
      description: The run.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Run"}
    RunOrEvents:
      description: The run, once it has ended or paused; with `stream`, its events.
      headers:
        X-Run-Id: {description: "The run's id, on a stream or a stored run.", schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Run"}
          example:
            id: run_01JH2Q8Z4M7T9V3X5K6N0P1R2S
            status: completed
            stop_reason: answer
            model: gpt-6-luna
            created_at: "2027-01-02T10:15:00Z"
            output: 123 times 456 is 56088.
            messages:
              - {role: user, content: "What is 123 * 456?"}
              - role: assistant
                content: null
                tool_calls:
                  - {id: call_1, type: function, function: {name: calculate, arguments: '{"expression":"123 * 456"}'}}
              - {role: tool, tool_call_id: call_1, content: "56088"}
              - {role: assistant, content: 123 times 456 is 56088.}
            executions:
              - {tool_call_id: call_1, name: calculate, args: {expression: "123 * 456"}, step: 1, status: ok, attempts: 1, started_ms: 412.3, duration_ms: 0.02}
            steps:
              - {step: 1, model: gpt-6-luna, started_ms: 0.01, duration_ms: 412.2}
              - {step: 2, model: gpt-6-luna, started_ms: 412.4, duration_ms: 380.9}
            pending: []
            warnings: []
            usage: {prompt_tokens: 310, completion_tokens: 41, total_tokens: 351, cached_tokens: 128}
        text/event-stream:
          schema: {$ref: "#/components/schemas/EventStream"}
    Accepted:
      description: The run goes on in the background.
      headers:
        Location: {description: Where to poll it., schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Run"}
    Health:
      description: All is well.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Health"}
    Problem:
      description: An RFC 9457 problem.
      headers:
        Retry-After: {description: "Seconds to wait, where waiting helps.", schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Bad Request
            status: 400
            code: invalid_request
            detail: 'messages[3].tool_call_id: "call_9" answers no open call of the assistant message before it'
            field: messages[3].tool_call_id
            retryable: false
            request_id: 5ZQ3K7XW2M4NB6VDHJ2T7YCRFE
    OpenAIError:
      description: An error in OpenAI's shape.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/OpenAIError"}

  schemas:
    ChatRequest:
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages:
          type: array
          description: The transcript so far; in a `conversation`, only the new messages.
          minItems: 1
          items: {$ref: "#/components/schemas/Message"}
        model: {type: string, maxLength: 256}
        tools:
          type: array
          nullable: true # Or Java clients send [] when it is unset.
          description: Names or globs of the tools to bind. Absent or null binds all that the caller and the model may use; `[]` binds none.
          maxItems: 256
          items: {type: string, maxLength: 128}
        tool_choice:
          type: string
          description: "`auto`, `none`, `required` or a tool's name. A forced choice holds for the first step only."
        tool_search:
          type: boolean
          description: Offers the model the best matches and `search_tools` in place of all tools, as always happens beyond 128.
        execute:
          type: boolean
          description: "`false` returns the model's calls in `pending` without running them."
        client_tools:
          type: array
          description: >-
            Tools that the client runs. Their calls come back in `pending`. They shadow server tools of the same name.
            The service also takes an entry in OpenAI's `function` wrapper.
          maxItems: 128
          items: {$ref: "#/components/schemas/ClientTool"}
        max_steps:
          type: integer
          description: Model calls that may ask for tools; 10 if absent, and capped by the server.
          minimum: 1
        stream: {type: boolean, description: Replies with server-sent events.}
        user:
          type: string
          description: The end user, on the caller's word. It scopes conversations, runs and idempotency keys, and feeds `inject`.
          maxLength: 256
        temperature: {type: number, format: double, minimum: 0, maximum: 2}
        top_p: {type: number, format: double, minimum: 0, maximum: 1}
        max_tokens: {type: integer, minimum: 1, description: The most that the model may write in one step.}
        stop: {type: array, items: {type: string}}
        seed: {type: integer, format: int64}
        reasoning_effort: {type: string, example: low}
        response_format: {$ref: "#/components/schemas/ResponseFormat"}
        parallel_tool_calls: {type: boolean}
        store: {type: boolean, description: "Stores the run, which then outlives its connection and its process."}
        conversation:
          type: string
          description: An id of the client's choice, under which the service keeps the transcript.
          maxLength: 256
        background: {type: boolean, description: Stores the run and replies with a 202 at once. It does not go with `stream`.}

    Message:
      type: object
      description: A message in OpenAI's chat format. Send assistant messages back as they came, with their provider state.
      required: [role]
      properties:
        role: {type: string, description: "`system`, `developer`, `user`, `assistant` or `tool`.", example: user}
        content: {$ref: "#/components/schemas/MessageContent"}
        name: {type: string, nullable: true}
        tool_calls:
          type: array
          nullable: true
          items: {$ref: "#/components/schemas/ToolCall"}
        tool_call_id: {type: string, nullable: true, description: "In a tool message, the call that it answers."}
        refusal: {type: string, nullable: true}
        reasoning_content: {type: string, nullable: true, description: Provider state.}
        reasoning: {type: string, nullable: true, description: Provider state.}
        reasoning_details:
          type: array
          nullable: true
          description: Provider state.
          items: {$ref: "#/components/schemas/JsonObject"}
        thinking_blocks:
          type: array
          nullable: true
          description: Provider state.
          items: {$ref: "#/components/schemas/JsonObject"}
        provider_state: {type: string, nullable: true, description: Opaque provider state.}

    MessageContent:
      description: Text, or parts such as text and images. It is null in a message that only has calls.
      x-nullable: true # openapi-generator overlooks the nullable below, and its Java client would refuse a null.
      anyOf: # As a oneOf, TypeScript clients would lose the parts.
        - {type: string, nullable: true}
        - type: array
          items: {$ref: "#/components/schemas/ContentPart"}

    ContentPart:
      type: object
      description: '`{"type": "text", "text": "…"}`, `{"type": "image_url", "image_url": {"url": "…"}}`, or any part that the provider knows.'
      additionalProperties: true # With any member declared, Python clients would drop the others.

    ToolCall:
      type: object
      required: [id, function]
      properties:
        id: {type: string}
        type: {type: string, nullable: true, description: Always `function`.}
        function: {$ref: "#/components/schemas/FunctionCall"}
        extra_content: {type: object, nullable: true, additionalProperties: true, description: Provider state., x-go-type: json.RawMessage}

    FunctionCall:
      type: object
      required: [name]
      properties:
        name: {type: string}
        arguments: {type: string, nullable: true, description: A JSON object in a string.}

    JsonObject:
      type: object
      additionalProperties: true
      x-go-type: json.RawMessage # A map would round 64-bit numbers.

    ClientTool:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_-]{0,63}$"}
        description: {type: string}
        parameters: {$ref: "#/components/schemas/JsonObject"}
        strict: {type: boolean, description: Asks the provider to hold the model to the schema.}

    ResponseFormat:
      type: object
      description: With a schema, the answer is validated, the model gets one chance to mend it, and the run holds `output_json`.
      required: [type]
      properties:
        type: {type: string, description: "`text`, `json_object` or `json_schema`.", example: json_object}
        json_schema: {$ref: "#/components/schemas/OutputSchema"}

    OutputSchema:
      type: object
      required: [schema]
      properties:
        name: {type: string}
        description: {type: string}
        schema: {$ref: "#/components/schemas/JsonObject"}
        strict: {type: boolean}

    Run:
      type: object
      required: [id, status, model, created_at, output, messages, executions, steps, pending, warnings, usage]
      properties:
        id: {type: string}
        status:
          type: string
          description: "`completed`, `requires_action`, `incomplete`, `failed`, `cancelled` or `running`."
        stop_reason:
          type: string
          description: >-
            `answer`, `tool_calls`, `max_steps`, `token_limit`, `deadline`, `repeated_call`, `length`, `content_filter`,
            `refusal`, `empty`, `invalid_output`, `error` or `cancelled`. A running run has none.
        model: {type: string, description: The model that answered last.}
        created_at: {type: string, format: date-time}
        user: {type: string}
        conversation: {type: string}
        output: {type: string, description: The text of the model's last message.}
        output_json: {description: "The answer as JSON, if it fits the request's `response_format`."}
        messages:
          type: array
          description: The whole transcript. Each call has exactly one result, except the calls in `pending`.
          items: {$ref: "#/components/schemas/Message"}
        executions:
          type: array
          items: {$ref: "#/components/schemas/Execution"}
        steps:
          type: array
          items: {$ref: "#/components/schemas/Step"}
        pending:
          type: array
          items: {$ref: "#/components/schemas/Pending"}
        warnings:
          type: array
          items: {type: string}
        usage: {$ref: "#/components/schemas/Usage"}
        error: {$ref: "#/components/schemas/RunError"}

    RunError:
      type: object
      description: Why a run failed.
      required: [code, detail, retryable]
      properties:
        code: {type: string}
        detail: {type: string}
        field: {type: string}
        retryable: {type: boolean}
        run_id: {type: string, description: Set if the run goes on although this request failed.}

    Execution:
      type: object
      required: [tool_call_id, name, args, step, status, attempts, started_ms, duration_ms]
      properties:
        tool_call_id: {type: string}
        name: {type: string}
        args: {$ref: "#/components/schemas/JsonObject"}
        step: {type: integer, description: "The model call that asked for it, from 1."}
        status:
          type: string
          description: "`ok`, `error`, `invalid_arguments`, `unknown_tool`, `timeout`, `denied`, `not_run`, `cancelled` or `outcome_unknown`."
        attempts: {type: integer}
        started_ms: {type: number, format: double, description: Since the run's creation.}
        duration_ms: {type: number, format: double}
        repairs:
          type: array
          description: What was mended in the model's call.
          items: {type: string}
        truncated: {type: boolean, description: The model got only the head and tail of the result.}
        approval: {$ref: "#/components/schemas/Approval"}

    Approval:
      type: object
      required: [approved, decided_by, decided_at]
      properties:
        approved: {type: boolean}
        decided_by: {type: string, description: The name of the key that decided.}
        decided_at: {type: string, format: date-time}
        reason: {type: string}

    Step:
      type: object
      description: The timing of one model call, with its retries.
      required: [step, model, started_ms, duration_ms]
      properties:
        step: {type: integer}
        model: {type: string}
        started_ms: {type: number, format: double}
        duration_ms: {type: number, format: double}

    Pending:
      type: object
      description: A call that has no result yet.
      required: [tool_call_id, name, args, kind]
      properties:
        tool_call_id: {type: string}
        name: {type: string}
        args: {$ref: "#/components/schemas/JsonObject"}
        kind:
          type: string
          description: >-
            `client`: run it and append its tool message. `server`: post this entry to `invoke` to get that message.
            `approval`: decide it at the run's `approvals`, before anything else.

    Usage:
      type: object
      required: [prompt_tokens, completion_tokens, total_tokens, cached_tokens]
      properties:
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        total_tokens: {type: integer}
        cached_tokens: {type: integer}

    # It has no type, since some tools hold the whole stream against it and others each event.
    EventStream:
      description: Server-sent events, each with its data on one line.

    TextEvent:
      type: object
      description: The data of a `text` or `reasoning` event.
      required: [step, text]
      properties:
        step: {type: integer}
        text: {type: string, description: The next piece.}

    ToolCallEvent:
      type: object
      description: The data of a `tool_call` event.
      required: [step, tool_call_id, name, args]
      properties:
        step: {type: integer}
        tool_call_id: {type: string}
        name: {type: string}
        args: {$ref: "#/components/schemas/JsonObject"}

    ToolResultEvent:
      type: object
      description: The data of a `tool_result` event.
      required: [step, message, execution]
      properties:
        step: {type: integer}
        message: {$ref: "#/components/schemas/Message"}
        execution: {$ref: "#/components/schemas/Execution"}

    ToolList:
      type: object
      required: [tools, sources]
      properties:
        tools:
          type: array
          items: {$ref: "#/components/schemas/Tool"}
        sources:
          type: array
          description: The MCP servers and OpenAPI documents.
          items: {$ref: "#/components/schemas/Source"}

    Tool:
      type: object
      required: [name, description, parameters, source, policy]
      properties:
        name: {type: string}
        description: {type: string}
        parameters: {$ref: "#/components/schemas/JsonObject"}
        source: {type: string, example: "mcp:files"}
        policy: {$ref: "#/components/schemas/Policy"}

    Policy:
      type: object
      required: [effect, approval, timeout_ms, retries, max_result_bytes]
      properties:
        effect: {type: string, description: "`read`, `idempotent` or `write`."}
        approval: {type: string, description: "`required` or `never`."}
        timeout_ms: {type: integer, format: int64}
        concurrency: {type: integer, description: Absent if there is no limit.}
        retries: {type: integer}
        max_result_bytes: {type: integer}
        inject:
          type: object
          description: The arguments that the service sets, each with where it comes from.
          additionalProperties: {type: string}

    Source:
      type: object
      required: [name, status]
      properties:
        name: {type: string}
        status: {type: string, description: "`ready`, `starting` or `down`."}
        error: {type: string}
        skipped: {type: integer, description: How many of its tools could not be used. `toolchat check` says why.}

    InvokeRequest:
      type: object
      additionalProperties: false
      properties:
        args: {$ref: "#/components/schemas/JsonObject"}
        user: {type: string, maxLength: 256}
        tool_call_id: {type: string, description: The id for the tool message.}
        name: {type: string, description: "If given, it must be the name in the path."}
        kind: {type: string, description: Ignored.}

    Invocation:
      type: object
      required: [message, execution]
      properties:
        message: {$ref: "#/components/schemas/Message"}
        execution: {$ref: "#/components/schemas/Execution"}

    ApprovalRequest:
      type: object
      additionalProperties: false
      required: [decisions]
      properties:
        decisions:
          type: array
          minItems: 1
          items: {$ref: "#/components/schemas/Decision"}
        stream: {type: boolean}
        background: {type: boolean}

    Decision:
      type: object
      additionalProperties: false
      required: [tool_call_id, approve]
      properties:
        tool_call_id: {type: string}
        approve: {type: boolean}
        reason: {type: string, maxLength: 2000, description: "Recorded; for a denial, the model reads it."}

    RunList:
      type: object
      required: [runs]
      properties:
        runs:
          type: array
          items: {$ref: "#/components/schemas/RunSummary"}
        next_cursor: {type: string, description: Absent on the last page.}

    RunSummary:
      type: object
      required: [id, status, model, created_at, caller, pending]
      properties:
        id: {type: string}
        status: {type: string}
        stop_reason: {type: string}
        model: {type: string}
        created_at: {type: string, format: date-time}
        caller: {type: string, description: The name of the key that began it.}
        user: {type: string}
        conversation: {type: string}
        pending:
          type: array
          items: {$ref: "#/components/schemas/Pending"}

    ConversationList:
      type: object
      required: [conversations]
      properties:
        conversations:
          type: array
          items: {$ref: "#/components/schemas/ConversationSummary"}
        next_cursor: {type: string, description: Absent on the last page.}

    ConversationSummary:
      type: object
      required: [id, caller, title, created_at, updated_at]
      properties:
        id: {type: string}
        caller: {type: string}
        user: {type: string}
        title: {type: string, description: The start of its first user message.}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    Conversation:
      type: object
      required: [id, caller, title, created_at, updated_at, messages, pending]
      properties:
        id: {type: string}
        caller: {type: string}
        user: {type: string}
        title: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        last_run_id: {type: string}
        messages:
          type: array
          items: {$ref: "#/components/schemas/Message"}
        pending:
          type: array
          items: {$ref: "#/components/schemas/Pending"}

    Problem:
      type: object
      required: [type, title, status, code, detail, retryable, request_id]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: The stable name of this kind of error.}
        detail: {type: string}
        field: {type: string, description: The path of the request field at fault.}
        retryable: {type: boolean, description: Whether the same request is safe to send again and may then succeed.}
        request_id: {type: string}
        run_id: {type: string, description: "The run that stands in the request's way, or that goes on without it."}
        run: {$ref: "#/components/schemas/Run"}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, example: ok}

    CompletionRequest:
      type: object
      description: OpenAI's chat completions request. Use OpenAI's SDKs, which know all of its fields.
      additionalProperties: true
      required: [messages]
      properties:
        model: {type: string}
        messages:
          type: array
          minItems: 1
          items: {$ref: "#/components/schemas/Message"}
        tools:
          type: array
          items: {$ref: "#/components/schemas/JsonObject"}
        stream: {type: boolean}

    Completion:
      type: object
      required: [id, object, created, model, choices, usage]
      properties:
        id: {type: string}
        object: {type: string}
        created: {type: integer, format: int64}
        model: {type: string}
        choices:
          type: array
          items: {$ref: "#/components/schemas/CompletionChoice"}
        usage: {$ref: "#/components/schemas/CompletionUsage"}

    CompletionChoice:
      type: object
      required: [index, message, finish_reason]
      properties:
        index: {type: integer}
        message: {$ref: "#/components/schemas/Message"}
        finish_reason: {type: string}

    CompletionUsage:
      type: object
      required: [prompt_tokens, completion_tokens, total_tokens, prompt_tokens_details]
      properties:
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        total_tokens: {type: integer}
        prompt_tokens_details: {$ref: "#/components/schemas/PromptTokensDetails"}

    PromptTokensDetails:
      type: object
      required: [cached_tokens]
      properties:
        cached_tokens: {type: integer}

    ModelList:
      type: object
      required: [object, data]
      properties:
        object: {type: string}
        data:
          type: array
          items: {$ref: "#/components/schemas/ModelInfo"}

    ModelInfo:
      type: object
      required: [id, object, created, owned_by]
      properties:
        id: {type: string}
        object: {type: string}
        created: {type: integer, format: int64}
        owned_by: {type: string}

    OpenAIError:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/OpenAIErrorDetail"}

    OpenAIErrorDetail:
      type: object
      required: [message, type, param, code]
      properties:
        message: {type: string}
        type: {type: string}
        param: {type: string, nullable: true}
        code: {type: string}
