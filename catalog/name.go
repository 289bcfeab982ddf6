package catalog

import (
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

const (
	// Name is that of the one catalog.
	Name = "shearwater"
	// Schema always exists, and is where a name without a schema is looked for.
	Schema = "public"
	// InformationSchema describes the others. The planner provides it.
	InformationSchema = "information_schema"
)

// A TableName says which table is meant.
type TableName struct{ Schema, Table string }

// ParseTableName reads a name as the configuration gives it: a table of Schema, or
// a schema and a table. The first dot divides them, since no schema's name has one.
func ParseTableName(text string) TableName {
	if schema, table, qualified := strings.Cut(text, "."); qualified {
		return TableName{schema, table}
	}
	return TableName{Schema, text}
}

// String returns the shortest text that ParseTableName reads as n.
func (n TableName) String() string {
	if n.Schema == Schema && !strings.Contains(n.Table, ".") {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// checkSchemaNames refuses names that could be taken for one another, in any case.
func checkSchemaNames(names []string) error {
	taken := []string{Schema, InformationSchema, SystemSchema, "pg_catalog"}
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, ".*") {
			return fault.Misconfigured.Errorf("a schema cannot be named %q: its name must not be empty, or hold . or *", name)
		}
		if others := sameButForCase(name, taken); len(others) > 0 {
			return fault.Misconfigured.Errorf("a schema cannot be named %q: there is already a schema %q", name, others[0])
		}
		taken = append(taken, name)
	}
	return nil
}

func sameButForCase(name string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(name, other) })
}
