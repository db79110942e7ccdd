# Tools from an OpenAPI document. The API here is toolchat's own, so the model
# can answer questions about stored runs and nothing else has to be running.
#
#   toolchat --config examples/openapi-tools.yaml
#   curl localhost:8080/v1/chat -d '{"messages": [{"role": "user", "content": "Did any run fail today?"}]}'
system: You help an operator look after a toolchat service. Be brief.

tools:
  builtin: []
  openapi:
    service:
      spec: ../api/openapi.yaml # Or a URL.
      base_url: ${SERVICE_URL:-http://127.0.0.1:8080}
      include: [listTools, listRuns, getRun, cancelRun] # cancelRun is a POST, so it waits for approval.
      headers: {Authorization: "Bearer ${TOOLCHAT_API_KEY:-none}"} # The model never sees it.
  policy:
    - {match: service_listRuns, max_result_bytes: 8000}
