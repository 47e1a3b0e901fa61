package profile

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const schemaFile = "../../docs/profile.schema.json"

func TestProfilesFitTheSchema(t *testing.T) {
	schema := jsonschema.NewCompiler().MustCompile(schemaFile)
	validate := func(text []byte) error {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			return err
		}
		return schema.Validate(document)
	}
	paths, _ := filepath.Glob("builtin/*.yaml")
	for _, path := range append(paths, "../../examples/batch/profile.yaml") {
		text, err := os.ReadFile(path)
		if err == nil {
			err = validate(text)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if validate(append(text, "  - {func: main.f, naem: arg0}"...)) == nil {
			t.Errorf("%s is valid with an unknown key", path)
		}
	}
}

func TestSchemaAndManualHaveEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/profiles.md")
	if err != nil {
		t.Fatal(err)
	}
	for at, of := range map[string]reflect.Type{
		"":                                    reflect.TypeFor[Profile](),
		"/properties/activities":              reflect.TypeFor[cycle.ActivityMapping](),
		"/$defs/span":                         reflect.TypeFor[Span](),
		"/$defs/span/properties/places":       reflect.TypeFor[Places](),
		"/$defs/span/properties/offers":       reflect.TypeFor[Offer](),
		"/$defs/outcome":                      reflect.TypeFor[Outcome](),
		"/$defs/outcome/properties/counts":    reflect.TypeFor[Counts](),
		"/$defs/tag/anyOf/1":                  reflect.TypeFor[Text](),
		"/$defs/span/properties/request":      reflect.TypeFor[Request](),
		"/$defs/span/properties/victims":      reflect.TypeFor[Victims](),
		"/properties/state":                   reflect.TypeFor[State](),
		"/$defs/list":                         reflect.TypeFor[RequestList](),
		"/$defs/list/properties/request":      reflect.TypeFor[Entry](),
		"/$defs/list/properties/causes/items": reflect.TypeFor[Cause](),
		"/$defs/variable":                     reflect.TypeFor[Variable](),
		"/$defs/rule":                         reflect.TypeFor[Rule](),
		"/$defs/channel":                      reflect.TypeFor[Channel](),
		"/$defs/candidate":                    reflect.TypeFor[Candidate](),
	} {
		want, _ := keysOf(of)
		slices.Sort(want)
		schema := jsonschema.NewCompiler().MustCompile(schemaFile + "#" + at)
		if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, want) {
			t.Errorf("the schema has %q for %s, want %q", got, of, want)
		}
		for _, key := range want {
			if !strings.Contains(string(manual), "`"+key+"`") && !strings.Contains(string(manual), key+": ") {
				t.Errorf("the manual lacks %s", key)
			}
		}
	}
}
