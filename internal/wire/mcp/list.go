package mcp

// A List is one of the things that a server lists. Its value is the member of
// the result that holds the items.
type List string

// The lists.
const (
	Tools     List = "tools"
	Prompts   List = "prompts"
	Resources List = "resources"
	Templates List = "resourceTemplates"
)

// Lists returns all four.
func Lists() []List { return []List{Tools, Prompts, Resources, Templates} }

// ListFor returns the list that a method asks for.
func ListFor(method string) (List, bool) {
	switch method {
	case "tools/list":
		return Tools, true
	case "prompts/list":
		return Prompts, true
	case "resources/list":
		return Resources, true
	case "resources/templates/list":
		return Templates, true
	}
	return "", false
}

// Method returns the request for the list.
func (l List) Method() string {
	if l == Templates {
		return "resources/templates/list"
	}
	return string(l) + "/list"
}

// Capability returns the server capability that covers the list.
func (l List) Capability() string {
	if l == Templates {
		return string(Resources)
	}
	return string(l)
}

// Changed returns the notification that announces a change.
func (l List) Changed() string { return "notifications/" + l.Capability() + "/list_changed" }

// Filter returns the member of a subscriptions/listen filter that asks for
// [List.Changed].
func (l List) Filter() string { return l.Capability() + "ListChanged" }
