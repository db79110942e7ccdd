package config

import "go.yaml.in/yaml/v4"

// adoptPastedServers makes a block from Claude Desktop, Cursor or VS Code the
// body of tools.mcp.
func adoptPastedServers(root *yaml.Node) error {
	if err := moveServers(root); err != nil {
		return err
	}
	_, tools := member(root, "tools")
	_, servers := member(tools, "mcp")
	for _, server := range members(servers) {
		// A server that is switched off does not need its variables to be set.
		for name, off := range map[string]string{"disabled": "true", "enabled": "false"} {
			if key, value := member(server, name); key != nil && value.Value == off {
				server.Content = []*yaml.Node{key, value}
			}
		}
	}
	return nil
}

// moveServers takes off the block's wrapper. The block may have been pasted
// under tools.mcp, under tools, or at the top, where it may be the whole file.
func moveServers(root *yaml.Node) error {
	_, tools := member(root, "tools")
	if tools == nil {
		if key, servers := takeServers(root); key != nil {
			tools = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{renamed(key, "mcp"), servers}}
			root.Content = append(root.Content, renamed(key, "tools"), tools)
		}
		return nil
	}
	if tools.Kind != yaml.MappingNode {
		return nil
	}
	if _, block := member(tools, "mcp"); block != nil {
		if key, servers := takeServers(block); key != nil {
			block.Content = append(block.Content, servers.Content...)
			return mergeKeys(block) // A pasted name may clash with one beside the wrapper.
		}
		return nil
	}
	for _, parent := range []*yaml.Node{tools, root} {
		if key, servers := takeServers(parent); key != nil {
			tools.Content = append(tools.Content, renamed(key, "mcp"), servers)
			break
		}
	}
	return nil
}

// editorKeys stand beside the wrapper in an editor's file, and are about its own
// user interface.
var editorKeys = map[string]yaml.Kind{"inputs": yaml.SequenceNode, "$schema": yaml.ScalarNode, "globalShortcut": yaml.ScalarNode, "preferences": yaml.MappingNode}

// takeServers removes a wrapper and the editorKeys from parent, and returns the wrapper.
func takeServers(parent *yaml.Node) (wrapper, servers *yaml.Node) {
	var rest []*yaml.Node
	for key, value := range members(parent) {
		switch {
		case wrapper == nil && (key.Value == "mcpServers" || key.Value == "servers") && listsServers(value):
			wrapper, servers = key, value
		case editorKeys[key.Value] != value.Kind:
			rest = append(rest, key, value)
		}
	}
	if wrapper != nil {
		parent.Content = rest
	}
	return wrapper, servers
}

// listsServers tells a wrapper from a server that is itself named "servers".
func listsServers(node *yaml.Node) bool {
	for _, value := range members(node) {
		if value.Kind != yaml.MappingNode {
			return false
		}
	}
	return node.Kind == yaml.MappingNode
}

func renamed(key *yaml.Node, name string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: key.Line}
}
