openapi.yaml:
  # The project has not chosen a licence.
  info-license:
    - "#/info"
  # OpenAPI 3.0 cannot tie a schema to a server-sent event.
  no-unused-components:
    - "#/components/schemas/TextEvent"
    - "#/components/schemas/ToolCallEvent"
    - "#/components/schemas/ToolResultEvent"
