package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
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
	r := Reader{
		Warn: func(w string) { warnings += w + "\n" },
		Open: func(*cycle.Header) (cycle.Output, error) { return NewWriter(shared), nil },
	}
	err := r.Read(strings.NewReader(text))
	return out.String(), warnings, err
}

// indented spreads each line over several, as jq does.
func indented(t *testing.T, text, prefix string) string {
	var out bytes.Buffer
	for line := range strings.Lines(text) {
		out.WriteString(prefix)
		if err := json.Indent(&out, []byte(line), prefix, "  "); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	clean := sample(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	slurped := "[\n" + strings.ReplaceAll(indented(t, clean, "  "), "\n  }\n  {", "\n  },\n  {") + "]"
	for name, c := range map[string]struct{ text, want string }{
		"CRLF":             {strings.ReplaceAll(clean, "\n", "\r\n"), clean},
		"BOM":              {"\uFEFF" + clean, clean},
		"UTF-16":           {utf16, clean},
		"blank lines":      {"\n \n" + strings.ReplaceAll(clean, "\n", "\n\r\n"), clean},
		"no last newline":  {strings.TrimSpace(clean), clean},
		"joined":           {"\uFEFF" + clean + "\uFEFF" + clean, clean + clean},
		"joined in a line": {strings.TrimSpace(clean) + clean, clean + clean},
		"later keys":       {strings.ReplaceAll(clean, `{"type"`, `{"new":[{"type":1}],"type"`), clean},
		"a later type":     {clean + `{"type":"new","root":7}`, clean},
		"jq .":             {indented(t, clean, ""), clean},
		"jq . and CRLF":    {strings.ReplaceAll(indented(t, clean, ""), "\n", "\r\n"), clean},
		"jq --slurp .":     {slurped, clean},
		"jq ., joined":     {indented(t, clean, "") + clean, clean + clean},
		"gzip":             {gzipped(t, clean), clean},
		"gzip, joined":     {gzipped(t, clean) + gzipped(t, clean), clean + clean},
	} {
		if got, warnings, err := rewrite(c.text); got != c.want || warnings != "" || err != nil {
			t.Errorf("%s: %d bytes came of %d: %s%v", name, len(got), len(c.want), warnings, err)
		}
	}
}

func TestCutFileGivesEveryWholeLine(t *testing.T) {
	// A flush of gzip ends in up to five bytes that hold no text. A line of plain text needs no newline.
	for name, spare := range map[string]int{"run.jsonl": 1, "run.ZST": 1, "run.jsonl.gz": 7} {
		path := filepath.Join(t.TempDir(), name)
		f, err := Create(path, false)
		if err != nil {
			t.Fatal(err)
		}
		var before []byte
		var want string
		for line := range strings.Lines(sample(t)) {
			if _, err := f.Write([]byte(line)); err != nil {
				t.Fatal(err)
			}
			after := readFile(t, path)
			for cut := len(before); cut < len(after)-spare && want != ""; cut += 37 {
				got, warnings, err := rewrite(string(after[:cut]))
				if got != want || !strings.Contains(warnings, "cut off") || err != nil {
					t.Fatalf("%s, cut at %d: %d bytes came of %d: %s%v", name, cut, len(got), len(want), warnings, err)
				}
			}
			before = after
			want += line
		}
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestOtherProgramsReadTheGzip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.jsonl.gz")
	f, err := Create(path, false)
	if err != nil {
		t.Fatal(err)
	}
	_, err = f.Write([]byte(sample(t)))
	if err := errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(unpacked); string(got) != sample(t) || err != nil {
		t.Errorf("%d bytes came of %d: %v", len(got), len(sample(t)), err)
	}
}

func TestDamageSparesTheOtherLines(t *testing.T) {
	clean := sample(t)
	header, rest, _ := strings.Cut(clean, "\n")
	const begin = `{"type":"cycle","target":"42-0a",`
	deep := strings.Repeat(`{"count":1,"children":[`, maxDepth+1) + strings.Repeat("]}", maxDepth+1)
	many := func(element string) string {
		return begin + `"root":{"count":1},"placements":[` + strings.Repeat(element+",", otherLimits.objects) + "{}]}"
	}
	for name, line := range map[string]string{
		"not JSON":      "probe: tracing pid 42",
		"no root":       `{"type":"cycle","target":"42-0a"}`,
		"a null span":   `{"type":"async","target":"42-0a","root":{"count":1,"children":[null]}}`,
		"negative time": `{"type":"stuck","target":"42-0a","root":{"count":1,"durationNs":-1}}`,
		"too deep":      begin + `"root":` + deep + "}",
		"too long":      begin + `"root":{"count":1},"verdict":"` + strings.Repeat("x", otherLimits.bytes) + `"}`,
		"many objects":  many("{}"),
		"many nulls":    many("null"),
		"indented, cut": "{\n  \"type\": \"cycle\",",
	} {
		got, warnings, err := rewrite(header + "\n" + line + "\n" + rest)
		if got != clean || !strings.Contains(warnings, "line 2: ") || err != nil {
			t.Errorf("%s: %s%v", name, warnings, err)
		}
	}
}

func TestRecordingAfterOneThatWasCut(t *testing.T) {
	clean := sample(t)
	got, warnings, _ := rewrite(clean[:len(clean)-99] + clean)
	if !strings.HasSuffix(got, clean) || !strings.Contains(warnings, "cut off") {
		t.Errorf("%d bytes came out: %s", len(got), warnings)
	}
}

func TestRecordingWithoutItsHeader(t *testing.T) {
	_, rest, _ := strings.Cut(sample(t), "\n")
	got, warnings, _ := rewrite(rest)
	if !strings.HasSuffix(got, rest) || !strings.Contains(warnings, "header") {
		t.Errorf("%d bytes came out: %s", len(got), warnings)
	}
}

func TestSummaryMayBeLargerThanOtherLines(t *testing.T) {
	summary := func(lengths int, text string) string {
		return `{"type":"summary","silence":"` + text + `","lengths":[` + strings.Repeat("{},", lengths-1) + "{}]}"
	}
	var p parser
	if _, err := p.parse([]byte(summary(2*otherLimits.objects, strings.Repeat("{", otherLimits.bytes)))); err != nil {
		t.Errorf("a large summary: %v", err)
	}
	_, err := p.parse([]byte(summary(summaryLimits.objects, "")))
	if err == nil || err.Error() != "it has more than 1000000 objects" {
		t.Errorf("a summary past its limit: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for want, text := range map[string]string{
		"it has schema 2":     `{"type":"header","schema":2,"start":7}`,
		"longer than 128 MiB": strings.Repeat("x", summaryLimits.bytes+1<<20),
		"attachments":         strings.Repeat(`{"type":"header"}`+"\n", maxAttachments+1),
		"not a recording":     "{\n  \"kind\": \"Pod\"\n}\n",
	} {
		_, _, err := rewrite(text)
		if !errors.As(err, new(Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if diag.FixOf(err) == "" {
			t.Errorf("%v has no fix", err)
		}
	}
}
