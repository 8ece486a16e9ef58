package routing

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// source offers the same items in every list.
func source(name, items string) Source {
	entry := &catalog.Entry{Revision: mcp.Modern, Lists: map[mcp.List]catalog.List{}}
	for _, list := range mcp.Lists() {
		entry.Lists[list] = catalog.List{Items: slices.Collect(rawjson.Value(items).Elements())}
	}
	return Source{Server: &config.Server{Name: name, Tools: config.Tools{Prefix: name}}, Entry: entry}
}

func combine(sources []Source) *Table { return build(sources, true) }

func toolNames(t *Table) (names []string) {
	for tool := range t.List(mcp.Tools).Elements() {
		names = append(names, tool.Get("name").Text())
	}
	return names
}

func TestClashingNamesDoNotDependOnOrder(t *testing.T) {
	a, b := source("a", `[{"name":"b__c"}]`), source("a__b", `[{"name":"c"}]`)
	table := combine([]Source{a, b})
	names, reversed := toolNames(table), toolNames(combine([]Source{b, a}))
	if slices.Reverse(reversed); len(names) != 2 || !slices.Equal(names, reversed) {
		t.Errorf("got %q, and in the other order %q", names, reversed)
	}
	if !slices.ContainsFunc(table.Problems(0), func(p string) bool { return strings.Contains(p, `"a__b__c"`) }) {
		t.Errorf("the clash is not among %v", table.Problems(0))
	}
}

func TestLongNameDoesNotDependOnItsNeighbours(t *testing.T) {
	long := strings.Repeat("x", 60)
	alone := toolNames(combine([]Source{source("s", `[{"name":"`+long+`1"}]`)}))
	both := toolNames(combine([]Source{source("s", `[{"name":"`+long+`2"},{"name":"`+long+`1"}]`)}))
	if len(alone[0]) != 48 || both[1] != alone[0] || both[0] == both[1] {
		t.Errorf("got %q alone, and %q together", alone, both)
	}
}

func TestToolsAreRepairedOrWithheld(t *testing.T) {
	for given, want := range map[string]string{
		`"inputSchema":{"type":"object","x": 1.0}`:                         `"inputSchema":{"type":"object","x": 1.0}`,
		`"inputSchema":null,"description":null`:                            `"inputSchema":{"type":"object"}`,
		`"inputSchema":{"type":"object","required":true,"properties":[]}`:  `"inputSchema":{"type":"object"}`,
		`"inputSchema":{"type":"object","properties":{"a":"string"}}`:      `"inputSchema":{"type":"object","properties":{"a":{}}}`,
		`"inputSchema":{"type":"object"},"outputSchema":{"type":"string"}`: `"inputSchema":{"type":"object"}`,
		`"inputSchema":"object"`:                                           "",
	} {
		if want != "" {
			want = `{"name":"s__t",` + want + `}`
		}
		if got := string(combine([]Source{source("s", `[{"name":"t",`+given+`}]`)}).List(mcp.Tools)); got != "["+want+"]" {
			t.Errorf("%s: got %s, want [%s]", given, got, want)
		}
	}
}

func TestUnlistedResourceIsRoutedOnlyWhereThereIsNoDoubt(t *testing.T) {
	table := combine([]Source{source("a", `[{"uri":"file:///a"}]`), source("b", `[{"uri":"file:///b"},{"uri":"db://b"}]`)})
	if at, ok := table.FindResource("db://other"); !ok || at != 1 {
		t.Errorf("a scheme of one server: got %d, %v", at, ok)
	}
	if at, ok := table.FindResource("file:///other"); ok {
		t.Errorf("a scheme of two servers was routed to %d", at)
	}
}

func FuzzTable(f *testing.F) {
	f.Add("a", `[{"name":"b__c","uri":"x://1"},null,{"name":7}]`, "a__b", `[{"name":"c","uriTemplate":"x://{id}"}]`)
	f.Add("é.", `[{"name":"t","inputSchema":{"properties":{"p":{"type":"string","x-mcp-header":"P"},"q":1},"required":[1]}}]`, "b", `[{"name":"t","name":"u"}]`)
	f.Add(strings.Repeat("p", 60), `[{"name":"a.b"},{"name":"a_b"},{"name":"a_b","title":1}]`, "", `[]`)
	safe := regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	f.Fuzz(func(t *testing.T, firstName, firstItems, secondName, secondItems string) {
		first, firstErr := rawjson.Validate([]byte(firstItems))
		second, secondErr := rawjson.Validate([]byte(secondItems))
		if firstErr != nil || secondErr != nil {
			return
		}
		sources := []Source{source(firstName, string(first)), source(secondName, string(second))}
		table := combine(sources)
		for _, list := range mcp.Lists() {
			for _, items := range []rawjson.Value{table.List(list), build(sources[:1], false).List(list)} {
				if _, err := rawjson.Validate(items); err != nil {
					t.Fatalf("%s: %v: %s", list, err, items)
				}
			}
		}
		seen := map[string]bool{}
		for tool := range table.List(mcp.Tools).Elements() {
			name := tool.Get("name").Text()
			route, ok := table.Find(mcp.Tools, name)
			from := sources[route.Source]
			offered := slices.ContainsFunc(from.Entry.Lists[mcp.Tools].Items, func(v rawjson.Value) bool { return v.Get("name").Text() == route.Name })
			if !ok || !offered || seen[name] || !safe.MatchString(name) || !MayOffer(from.Server.Name, name) || !tool.Get("inputSchema", "type").Is("object") {
				t.Fatalf("%s has the route %+v", tool, route)
			}
			seen[name] = true
		}
		for resource := range table.List(mcp.Resources).Elements() {
			if _, ok := table.FindResource(resource.Get("uri").Text()); !ok {
				t.Fatalf("%s has no route", resource)
			}
		}
	})
}
