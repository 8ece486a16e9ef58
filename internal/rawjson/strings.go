package rawjson

// Strings returns an array of the texts.
func Strings(texts []string) Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = String(text)
	}
	return Array(values...)
}
