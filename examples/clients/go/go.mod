module example

go 1.26.0

require github.com/oapi-codegen/runtime v1.10.1
