package partition

import (
	"context"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

func TestVersionsStayText(t *testing.T) {
	for _, test := range []struct {
		name, values, want string
		ambiguity          Ambiguity
	}{
		{"rate", "2.5", "double precision", ""},
		{"rate", "0.1 0.25 0.5", "double precision", ""},
		{"price", "3.9 3.11 3.57", "double precision", ""},
		{"price", "2.10 10.25", "decimal(18,2)", ""},
		{"build_time", "1.5", "double precision", ""},
		{"version", "1 2 10", "bigint", ""},

		{"rate", "2.5 2.25", "double precision", TakenForNumber},
		{"k", "3.10 3.11", "decimal(18,2)", TakenForNumber},

		{"k", "3.9 3.11", "text", TakenForVersion},
		{"v", "3.9 3.11", "text", TakenForVersion},
		{"v", "3.10 3.11", "text", TakenForVersion},
		{"v", "3.9", "text", TakenForVersion},
		{"sdkRelease", "1 1.5", "text", TakenForVersion},
		{"ICD9", "250.01 401.9", "text", TakenForVersion},
		{"v", "3.9 3.10 3.11", "text", ""},
		{"app_version", "3.9 __HIVE_DEFAULT_PARTITION__", "text", ""},
	} {
		var files []listing.File
		for value := range strings.FieldsSeq(test.values) {
			files = append(files, listing.File{Folders: []string{test.name + "=" + value}})
		}
		keys, err := ReadKeys(files, make([]*parquet.File, len(files)))
		if err != nil {
			t.Fatal(err)
		}
		fields := make([]evolution.Field, 1)
		if err := keys[0].Define(context.Background(), fields, 0, nil, nil); err != nil {
			t.Fatal(err)
		}
		ambiguity := append(keys[0].Ambiguities(), "")[0]
		if got := fields[0].Type.String(); got != test.want || ambiguity != test.ambiguity {
			t.Errorf("%s=%s is %s, with the ambiguity %q; want %s and %q", test.name, test.values, got, ambiguity, test.want, test.ambiguity)
		}
	}
}
