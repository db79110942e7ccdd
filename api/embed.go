// Package contract holds the HTTP API's OpenAPI document.
package contract

import _ "embed"

// OpenAPI is openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
