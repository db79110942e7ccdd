# redocly lint --config api/redocly.yaml api/openapi.yaml
extends: [recommended-strict]
telemetry: "off"
