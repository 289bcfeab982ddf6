package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// Condition parses an expression by itself, which becomes the Tree.
func Condition(text string) (*Statement, error) {
	s, err := Parse("SELECT WHERE " + text)
	if err != nil {
		return nil, err
	}
	stmt := s.Tree.GetSelectStmt()
	bare := &pg.SelectStmt{WhereClause: stmt.WhereClause, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT, Op: pg.SetOperation_SETOP_NONE}
	if !proto.Equal(stmt, bare) {
		return nil, fault.Invalid.Errorf("expected a condition, and nothing after it")
	}
	s.Tree = stmt.WhereClause
	return s, nil
}

// DottedName returns the parts of a name such as sales."Big orders", if text is one.
func DottedName(text string) (path []string, isName bool) {
	s, err := Condition(text)
	if err != nil || s.Tree.GetColumnRef() == nil {
		return nil, false
	}
	for _, part := range s.Tree.GetColumnRef().Fields {
		if part.GetString_() == nil {
			return nil, false
		}
		path = append(path, part.GetString_().Sval)
	}
	return s.Path(path, s.Tree.GetColumnRef().Location), true
}

// Type parses the name of a type by itself. The Tree is a cast of NULL to it.
func Type(text string) (*Statement, error) {
	s, err := Condition("NULL::" + text)
	if err != nil || !s.Tree.GetTypeCast().GetArg().GetAConst().GetIsnull() {
		return nil, fault.Invalid.Errorf("%q is not the name of a type", text)
	}
	return s, nil
}
