package main

import (
	"os"
	"strconv"

	"toolchat/bench/internal/script"
)

func configOf(settings script.Object) map[string]string {
	return map[string]string{configFile: script.JSON(settings)}
}

// config gives toolchat the calculator and enough other tools to make count.
func (l *lab) config(count int) map[string]string {
	return configOf(script.Object{"tools": script.Object{"builtin": []string{"calculate"}, "http": l.httpTools(count - 1)}})
}

// httpTools declares count made-up tools.
func (l *lab) httpTools(count int) script.Object {
	tools := script.Object{}
	for i := range count {
		tools[script.ToolName(i)] = l.httpTool(i, "GET", "")
	}
	return tools
}

func (l *lab) httpTool(i int, method, query string) script.Object {
	description, parameters := script.Tool(i)
	return script.Object{"description": description, "parameters": parameters, "method": method, "url": l.outside.URL + "/records/{id}" + query}
}

// source is a way to give toolchat the made-up tools.
type source struct {
	name string
	// prefix goes before the tools' names.
	prefix string
	files  func(l *lab, count int) map[string]string
}

var sources = []source{
	{"HTTP", "", func(l *lab, count int) map[string]string { return l.config(count + 1) }},
	{"OpenAPI", "shop_", func(l *lab, count int) map[string]string {
		files := importing("openapi", script.Object{"spec": "shop.json", "base_url": l.outside.URL})
		files["shop.json"] = openAPIDocument(count)
		return files
	}},
	{"MCP over HTTP", "shop_", func(l *lab, count int) map[string]string {
		return importing("mcp", script.Object{"url": l.outside.URL + "/mcp/" + strconv.Itoa(count)})
	}},
	{"MCP over stdio", "shop_", func(_ *lab, count int) map[string]string {
		self, _ := os.Executable() // toolchat reports an empty command.
		return importing("mcp", script.Object{"command": self, "args": []string{"--serve-mcp", strconv.Itoa(count)}})
	}},
}

func importing(kind string, settings script.Object) map[string]string {
	return configOf(script.Object{"tools": script.Object{kind: script.Object{"shop": settings}}})
}

func openAPIDocument(count int) string {
	paths := script.Object{}
	for i := range count {
		description, schema := script.Tool(i)
		var parameters []script.Object
		for name, property := range schema["properties"].(script.Object) {
			place := "query"
			if name == "id" {
				place = "path"
			}
			parameters = append(parameters, script.Object{"name": name, "in": place, "required": name == "id", "schema": property})
		}
		paths["/records/{id}/"+script.ToolName(i)] = script.Object{"get": script.Object{
			"operationId": script.ToolName(i), "summary": description, "parameters": parameters,
			"responses": script.Object{"200": script.Object{"description": "The record."}},
		}}
	}
	return script.JSON(script.Object{"openapi": "3.0.3", "info": script.Object{"title": "Shop", "version": "1"}, "paths": paths})
}
