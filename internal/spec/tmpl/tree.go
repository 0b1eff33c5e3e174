package tmpl

import (
	"text/template"
	"text/template/parse"
)

// walk visits every node of a template, and of those that it defines, whether or not it would run.
func walk(t *template.Template, visit func(parse.Node)) {
	for _, defined := range t.Templates() {
		walkNode(defined.Root, visit)
	}
}

func walkNode(node parse.Node, visit func(parse.Node)) {
	visit(node)
	for _, child := range children(node) {
		walkNode(child, visit)
	}
}

func children(node parse.Node) (children []parse.Node) {
	branch := func(b parse.BranchNode) {
		children = []parse.Node{b.Pipe, b.List}
		if b.ElseList != nil {
			children = append(children, b.ElseList)
		}
	}
	switch n := node.(type) {
	case *parse.ListNode:
		children = n.Nodes
	case *parse.ActionNode:
		children = append(children, n.Pipe)
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			children = append(children, command)
		}
	case *parse.CommandNode:
		children = n.Args
	case *parse.ChainNode:
		children = append(children, n.Node)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			children = append(children, n.Pipe)
		}
	case *parse.IfNode:
		branch(n.BranchNode)
	case *parse.RangeNode:
		branch(n.BranchNode)
	case *parse.WithNode:
		branch(n.BranchNode)
	}
	return children
}

// keysOf lists every word by which the template could look something up.
func keysOf(t *template.Template) (keys []string) {
	walk(t, func(node parse.Node) {
		switch n := node.(type) {
		case *parse.FieldNode:
			keys = append(keys, n.Ident...)
		case *parse.VariableNode:
			keys = append(keys, n.Ident[1:]...)
		case *parse.ChainNode:
			keys = append(keys, n.Field...)
		case *parse.StringNode:
			keys = append(keys, n.Text)
		}
	})
	return keys
}

// argumentsOf lists the NAME of each `function "NAME"` and `"NAME" | function`.
func argumentsOf(t *template.Template, function string) (names []string) {
	walk(t, func(node parse.Node) {
		pipe, ok := node.(*parse.PipeNode)
		if !ok {
			return
		}
		for i, command := range pipe.Cmds {
			if called, ok := command.Args[0].(*parse.IdentifierNode); !ok || called.Ident != function {
				continue
			}
			arguments := command.Args[1:]
			if len(arguments) == 0 && i > 0 {
				arguments = pipe.Cmds[i-1].Args
			}
			if len(arguments) != 1 {
				continue
			}
			if name, ok := arguments[0].(*parse.StringNode); ok {
				names = append(names, name.Text)
			}
		}
	})
	return names
}
