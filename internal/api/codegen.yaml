package: api
output: api.gen.go
generate:
  models: true
  chi-server: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  skip-prune: true
  response-type-suffix: Response
  overlay:
    path: codegen-overlay.yaml
  # The service reads these as part of a chat.Message or as raw JSON.
  exclude-schemas: [EventStream, MessageContent, ContentPart, ToolCall, FunctionCall, OutputSchema, CompletionRequest]
