// Package manual reads the manual's Markdown, for the tests that hold it to the product.
package manual

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	// A link or an image is inline, a definition of a reference, or HTML.
	linkTarget  = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +|\b(?:href|src)=")([^\s)"]+)`)
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// A Page is one Markdown file.
type Page struct {
	// Name is its path from the root of the repository or the archive.
	Name string
	Text string
	root fs.FS
}

// A Block is fenced code.
type Block struct{ Language, Code string }

// Read returns one page.
func Read(root fs.FS, name string) (Page, error) {
	text, err := fs.ReadFile(root, name)
	return Page{name, string(text), root}, err
}

// ReadAll returns the README, and then the other pages.
func ReadAll(root fs.FS) (pages []Page, err error) {
	names, _ := fs.Glob(root, "docs/*.md") // The pattern is well formed.
	for _, name := range append([]string{"README.md"}, names...) {
		page, err := Read(root, name)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
	}
	return pages, nil
}

// Prose returns the text without its blocks.
func (p Page) Prose() string { return fencedBlock.ReplaceAllString(p.Text, "") }

// Blocks returns the blocks in order.
func (p Page) Blocks() (blocks []Block) {
	for _, match := range fencedBlock.FindAllStringSubmatch(p.Text, -1) {
		blocks = append(blocks, Block{match[1], match[2]})
	}
	return blocks
}

// Spans returns the pieces of code within the prose.
func (p Page) Spans() []string {
	return Captures(codeSpan, strings.ReplaceAll(p.Prose(), "\n", " "))
}

// Follow returns the prose under the heading that a link names, and nothing for
// a link to a whole file or folder.
func (p Page) Follow(link string) (string, error) {
	file, anchor, _ := strings.Cut(link, "#")
	name := p.Name
	if file != "" {
		name = path.Join(path.Dir(p.Name), file)
	}
	if anchor == "" {
		_, err := fs.Stat(p.root, name)
		return "", err
	}
	target, err := Read(p.root, name)
	if err != nil {
		return "", err
	}
	prose := target.Prose()
	for i, heading := range Captures(headingLine, prose) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor {
			return headingLine.Split(prose, -1)[i+1], nil
		}
	}
	return "", fmt.Errorf("%s has no heading #%s", name, anchor)
}

// Links returns the targets of the links and images in prose, but for those on the web.
func Links(prose string) (links []string) {
	for _, link := range Captures(linkTarget, codeSpan.ReplaceAllString(prose, "code")) {
		if !strings.HasPrefix(link, "https://") {
			links = append(links, link)
		}
	}
	return links
}

// Captures returns the first group of each match.
func Captures(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
