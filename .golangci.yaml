version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 22
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    generated: strict
    presets:
      - std-error-handling # Close, Flush and Print errors that nobody can act on.
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [toolchat]
