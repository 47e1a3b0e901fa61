package record

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/schema1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// rewrite returns a recording as it is written again, and the warnings.
func rewrite(text string) (_, warnings string, _ error) {
	var out bytes.Buffer
	shared := bufio.NewWriter(&out)
	r := Reader{Warn: func(w string) { warnings += w + "\n" }, Open: func(*cycle.Header) (cycle.Output, error) { return NewWriter(shared), nil }}
	err := r.Read(strings.NewReader(text))
	return out.String(), warnings, err
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	clean := sample(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ text, want string }{
		"CRLF":             {strings.ReplaceAll(clean, "\n", "\r\n"), clean},
		"BOM":              {"\uFEFF" + clean, clean},
		"UTF-16":           {utf16, clean},
		"blank lines":      {"\n \n" + strings.ReplaceAll(clean, "\n", "\n\r\n"), clean},
		"no last newline":  {strings.TrimSpace(clean), clean},
		"joined":           {"\uFEFF" + clean + "\uFEFF" + clean, clean + clean},
		"joined in a line": {strings.TrimSpace(clean) + clean, clean + clean},
		"later keys":       {strings.ReplaceAll(clean, `{"type"`, `{"new":[{"type":1}],"type"`) + `{"type":"new","root":7}`, clean},
	} {
		if got, warnings, err := rewrite(c.text); got != c.want || warnings != "" || err != nil {
			t.Errorf("%s: %d bytes came of %d: %s%v", name, len(got), len(c.want), warnings, err)
		}
	}
}

func TestCutFileGivesEveryWholeLine(t *testing.T) {
	for _, name := range []string{"run.jsonl", "run.ZST"} {
		path := filepath.Join(t.TempDir(), name)
		f, err := Create(path, false)
		if err != nil {
			t.Fatal(err)
		}
		var whole, previous []byte
		var want string
		for line := range strings.Lines(sample(t)) {
			if _, err := f.Write([]byte(line)); err != nil {
				t.Fatal(err)
			}
			previous = whole
			if whole, err = os.ReadFile(path); err != nil {
				t.Fatal(err)
			}
			for cut := len(previous); cut < len(whole)-1 && want != ""; cut += 37 {
				if got, warnings, err := rewrite(string(whole[:cut])); got != want || !strings.Contains(warnings, "cut off") || err != nil {
					t.Fatalf("%s, cut at %d: %d bytes came of %d: %s%v", name, cut, len(got), len(want), warnings, err)
				}
			}
			want += line
		}
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDamageSparesTheOtherLines(t *testing.T) {
	clean := sample(t)
	header, rest, _ := strings.Cut(clean, "\n")
	for name, line := range map[string]string{
		"not JSON":      "probe: tracing pid 42",
		"no root":       `{"type":"cycle","target":"42-0a"}`,
		"a null span":   `{"type":"async","target":"42-0a","root":{"count":1,"children":[null]}}`,
		"negative time": `{"type":"stuck","target":"42-0a","root":{"count":1,"durationNs":-1}}`,
		"too deep":      `{"type":"cycle","target":"42-0a","root":` + strings.Repeat(`{"count":1,"children":[`, maxDepth+1) + strings.Repeat("]}", maxDepth+1) + "}",
		"too many":      `{"type":"cycle","target":"42-0a","placements":[` + strings.Repeat("{},", maxObjects) + "{}]}",
	} {
		if got, warnings, err := rewrite(header + "\n" + line + "\n" + rest); got != clean || !strings.Contains(warnings, "line 2: ") || err != nil {
			t.Errorf("%s: %s%v", name, warnings, err)
		}
	}
	if got, warnings, _ := rewrite(clean[:len(clean)-99] + clean); !strings.HasSuffix(got, clean) || !strings.Contains(warnings, "cut off") {
		t.Errorf("a recording after one that was cut: %s", warnings)
	}
	if got, warnings, _ := rewrite(rest); !strings.HasSuffix(got, rest) || !strings.Contains(warnings, "header") {
		t.Errorf("without a header: %s", warnings)
	}
}

func TestRefusals(t *testing.T) {
	for want, text := range map[string]string{
		"it has schema 2": `{"type":"header","schema":2,"start":7}`,
		"longer than":     strings.Repeat("x", maxLine+1),
		"attachments":     strings.Repeat(`{"type":"header"}`+"\n", maxAttachments+1),
		"no recording":    "{\n  \"type\": \"header\"\n}\n",
	} {
		if _, _, err := rewrite(text); !errors.As(err, new(Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
