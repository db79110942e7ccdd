# The service's own Go types stay out of the contract, so that clients can be generated from it as it is.
overlay: 1.0.0
info: {title: The service's Go types, version: "1"}
actions:
  - target: $.components.responses
    remove: true
  - target: $.paths.*[?(@.operationId)].responses
    remove: true
  - target: $.paths['/v1/chat/completions'].post.requestBody
    remove: true
  - target: $.components.schemas.Message
    update: {x-go-type: chat.Message, x-go-type-import: {path: toolchat/internal/chat}}
  - target: $.components.schemas.ClientTool
    update: {x-go-type: chat.ToolSpec, x-go-type-import: {path: toolchat/internal/chat}}
  - target: $.components.schemas.Usage
    update: {x-go-type: chat.Usage, x-go-type-import: {path: toolchat/internal/chat}}
  - target: $.components.schemas.Execution
    update: {x-go-type: registry.Execution, x-go-type-import: {path: toolchat/internal/registry}}
  - target: $.components.schemas.Approval
    update: {x-go-type: registry.Approval, x-go-type-import: {path: toolchat/internal/registry}}
  - target: $.components.schemas.Step
    update: {x-go-type: toolcall.Step, x-go-type-import: {path: toolchat/internal/toolcall}}
  - target: $.components.schemas.Pending
    update: {x-go-type: toolcall.Pending, x-go-type-import: {path: toolchat/internal/toolcall}}
  - target: $.components.schemas.RunError
    update: {x-go-type: problem.Error, x-go-type-import: {path: toolchat/internal/problem}}
  - target: $.components.schemas.JsonObject
    update: {x-go-type: jsontext.Value, x-go-type-import: {path: github.com/go-json-experiment/json/jsontext}}
  - target: $.components.schemas.ResponseFormat
    update: {x-go-type: jsontext.Value, x-go-type-import: {path: github.com/go-json-experiment/json/jsontext}}
  - target: $.components.schemas.Run.properties.output_json
    update: {x-go-type: jsontext.Value, x-go-type-import: {path: github.com/go-json-experiment/json/jsontext}}
  - target: $.components.schemas.ChatRequest.properties.stop
    update: {x-go-type: stopList}
  # These differ from their zero values when absent.
  - target: $.components.schemas.ChatRequest.properties['execute','max_steps','temperature','top_p','max_tokens','seed','parallel_tool_calls']
    update: {x-go-type-skip-optional-pointer: false}
  - target: $.components.schemas['Run','RunError']
    update: {x-go-type-skip-optional-pointer: false}
  - target: $.components.schemas.Decision.properties.approve
    update: {x-go-type: "*bool"}
  - target: $.components.schemas.OpenAIErrorDetail.properties.param
    update: {x-go-type-skip-optional-pointer: false}
  # People read these in a terminal, so what matters most comes first.
  - target: $.components.schemas.Run.properties
    update:
      id: {x-order: 1}
      status: {x-order: 2}
      stop_reason: {x-order: 3}
      model: {x-order: 5}
      created_at: {x-order: 6}
      user: {x-order: 7}
      conversation: {x-order: 8}
      output: {x-order: 9}
      output_json: {x-order: 10}
      messages: {x-order: 11}
      executions: {x-order: 12}
      steps: {x-order: 13}
      pending: {x-order: 14}
      warnings: {x-order: 15}
