package parse

import (
	"strings"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/ast"
)

// otherObjects names what else PostgreSQL can create, alter or drop, by the keyword that
// follows the verb. An empty name is the keyword itself.
var otherObjects = map[string]string{
	"access": "ACCESS METHOD", "aggregate": "", "cast": "", "collation": "", "constraint": "CONSTRAINT TRIGGER",
	"conversion": "", "database": "", "default": "DEFAULT PRIVILEGES or CONVERSION", "domain": "",
	"event": "EVENT TRIGGER", "extension": "", "foreign": "FOREIGN TABLE or DATA WRAPPER", "function": "", "group": "",
	"index": "", "language": "", "large": "LARGE OBJECT", "materialized": "MATERIALIZED VIEW", "operator": "",
	"owned": "", "policy": "", "procedural": "LANGUAGE", "procedure": "", "publication": "", "role": "", "routine": "",
	"rule": "", "schema": "", "sequence": "", "server": "", "statistics": "", "subscription": "", "system": "",
	"tablespace": "", "text": "TEXT SEARCH", "transform": "", "trigger": "", "trusted": "LANGUAGE", "type": "",
	"unique": "INDEX", "user": "", "view": "",
}

// refuseOtherObject ends a statement whose object is not one that the verb supports.
func (p *parser) refuseOtherObject(pos ast.Pos, verb, supported string) {
	name, known := otherObjects[p.tok.key]
	if !known {
		p.expected(supported)
	}
	if name == "" {
		name = strings.ToUpper(p.tok.key)
	}
	p.refuseAt(pos, verb+" "+name)
}

func (p *parser) create() ast.Statement {
	pos := p.tok.pos
	p.expect("create")
	orReplace := p.acceptPair("or", "replace")
	if p.tok.is("temp", "temporary", "local", "global", "unlogged") {
		p.refuseTemporary(pos)
	}
	p.refuseIf("a materialized view", "materialized")
	switch {
	case p.accept("table"):
		return p.createTable(&ast.CreateTable{Pos: pos, OrReplace: orReplace})
	case p.accept("view"):
		return p.createView(&ast.CreateView{Pos: pos, OrReplace: orReplace})
	case p.acceptPair("recursive", "view"):
		return p.makeRecursive(p.createView(&ast.CreateView{Pos: pos, OrReplace: orReplace}))
	case p.tok.is("index"):
		p.raise(pos, fault.Unsupported.Errorf(
			"CREATE INDEX is not supported: indexes build themselves, or at once with CALL index('table', 'column')"))
		return nil
	default:
		p.refuseOtherObject(pos, "CREATE", "TABLE or VIEW")
		return nil
	}
}

// refuseTemporary refuses CREATE TEMPORARY and its like. BI tools probe for temporary tables
// with ON COMMIT, which is named if it is there.
func (p *parser) refuseTemporary(pos ast.Pos) {
	for ; p.tok.kind != endToken && !p.at(";"); p.advance() {
		if p.atPair("on", "commit") {
			p.refuse(storageClauses)
		}
	}
	p.refuseAt(pos, "a temporary or unlogged table or view")
}

const storageClauses = "ON COMMIT, TABLESPACE or USING"

func (p *parser) ifNotExists() bool {
	if !p.acceptPair("if", "not") {
		return false
	}
	p.expect("exists")
	return true
}

func (p *parser) createTable(create *ast.CreateTable) ast.Statement {
	const inheritance = "INHERITS, OF or PARTITION OF"
	create.IfNotExists = p.ifNotExists()
	create.Name = p.tableName()
	p.refuseIf(inheritance, "of", "partition")

	// A list of bare names renames the columns of a query.
	hasDefinitions := p.at("(") && (!p.next.isName() || !p.afterNext().is(",", ")"))
	if hasDefinitions {
		if !p.acceptPair("(", ")") {
			create.Columns = bracketedList(p, p.tableElement)
		}
		p.refuseIf(inheritance, "inherits")
		p.refuseIf("PARTITION BY, in place of WITH (partition_by = 'column'),", "partition")
	} else {
		create.QueryColumns = p.optionalColumns()
	}
	p.refuseIf(storageClauses, "using")
	if p.accept("with") {
		create.Options = bracketedList(p, p.tableOption)
	} else {
		p.acceptPair("without", "oids") // no table has them
	}
	p.refuseIf(storageClauses, "on", "tablespace")
	if hasDefinitions {
		return create
	}

	p.expect("as")
	p.refuseIf("EXECUTE", "execute")
	create.Query = p.query()
	if p.accept("with") {
		create.NoData = p.accept("no")
		p.expect("data")
	}
	return create
}

// tableOption parses name [= value].
func (p *parser) tableOption() ast.Option {
	option := ast.Option{Pos: p.tok.pos}
	option.Name = strings.ToLower(strings.Join(p.restOfName(p.label("an option")), "."))
	switch pos := p.next.pos; {
	case !p.accept("="):
	case p.tok.kind == operatorToken && p.next.kind != numberToken, p.tok.class == columnName &&
		standardTypes[p.tok.key] != "":
		p.raise(p.tok.pos, fault.Unsupported.Errorf(
			"a type or an operator as the value of an option is not supported; write the value in quotes"))
	case p.tok.isFunctionName():
		option.Value = &ast.ColumnRef{Pos: pos, Path: p.restOfName(p.label("a value"))}
	case p.tok.class == reserved, p.at("none"):
		option.Value = stringAt(pos, strings.ToLower(p.label("a value")))
	case p.tok.isLabel():
		p.expected("a value in quotes")
	default:
		option.Value = p.settingValue()
	}
	return option
}

// constraints names the constraints that we refuse, by the keyword that starts them.
var constraints = map[string]string{
	"primary": "PRIMARY KEY", "unique": "UNIQUE", "check": "CHECK", "references": "FOREIGN KEY",
	"foreign": "FOREIGN KEY",
	"exclude": "EXCLUDE", "default": "DEFAULT", "generated": "GENERATED",
	"deferrable": "DEFERRABLE", "initially": "DEFERRABLE", "enforced": "ENFORCED", "no": "NO INHERIT",
}

func (p *parser) refuseConstraint(pos ast.Pos, name string) {
	p.refuseAt(pos, name+", like any constraint but NOT NULL,")
}

// refuseTableConstraint refuses a constraint that stands in the place of a column's definition.
func (p *parser) refuseTableConstraint() {
	named := p.accept("constraint")
	if named {
		p.name("the constraint's name")
	}
	switch {
	case p.atPair("not", "null"):
		p.refuse("NOT NULL apart from its column")
	case p.tok.is("primary", "unique", "check", "foreign"), p.at("exclude") && p.next.is("(", "using"):
		p.refuseConstraint(p.tok.pos, constraints[p.tok.key])
	case named:
		p.expected("a constraint")
	}
}

func (p *parser) tableElement() ast.ColumnDef {
	p.refuseIf("LIKE in CREATE TABLE", "like")
	p.refuseTableConstraint()
	return p.columnDef()
}

func (p *parser) columnDef() ast.ColumnDef {
	column := ast.ColumnDef{Pos: p.tok.pos}
	column.Name = p.name("a column's name")
	column.Type = p.typeName()
	p.refuseIf("COMPRESSION, STORAGE or OPTIONS of a column", "compression", "storage", "options")
	for p.columnConstraint(&column) {
	}
	return column
}

// columnConstraint parses NULL, NOT NULL or DEFAULT NULL, and reports whether there was one.
func (p *parser) columnConstraint(column *ast.ColumnDef) bool {
	p.refuseIf("COLLATE", "collate")
	named := p.accept("constraint")
	if named {
		p.name("the constraint's name")
	}
	switch pos := p.tok.pos; {
	case p.accept("null"):
		column.Null = true
	case p.acceptPair("not", "null"):
		column.NotNull = true
	case p.accept("default"):
		if ast.LiteralOf(p.nested(orPrecedence, restrictedContext), ast.Null) == nil {
			p.refuseConstraint(pos, "DEFAULT")
		}
	case p.at("generated"):
		p.refuseGenerated()
	case p.at("not") && constraints[p.next.key] != "":
		p.refuseConstraint(pos, "NOT "+constraints[p.next.key])
	case constraints[p.tok.key] != "":
		p.refuseConstraint(pos, constraints[p.tok.key])
	case named:
		p.expected("a constraint")
	default:
		return false
	}
	return true
}

// refuseGenerated refuses GENERATED … AS IDENTITY, or a generated column.
func (p *parser) refuseGenerated() {
	pos := p.tok.pos
	for p.acceptAny("generated", "always", "by", "default", "as") {
	}
	if p.at("identity") {
		p.refuseConstraint(pos, "IDENTITY")
	}
	p.refuseConstraint(pos, "GENERATED")
}

func (p *parser) createView(view *ast.CreateView) *ast.CreateView {
	const options = "an option of a view"
	if p.atPair("if", "not") {
		p.refuse("CREATE VIEW IF NOT EXISTS")
	}
	view.Name = p.tableName()
	view.Columns = p.optionalColumns()
	p.refuseIf(options, "with")
	p.expect("as")
	start := p.tok.pos
	view.Query = p.query()
	view.SQL = ast.Text(p.source.text[start:p.previous.end()])
	p.refuseIf(options, "with")
	return view
}

// makeRecursive turns the query q of CREATE RECURSIVE VIEW v (a) into what it stands for:
// WITH RECURSIVE v (a) AS (q) SELECT a FROM v.
func (p *parser) makeRecursive(view *ast.CreateView) *ast.CreateView {
	pos, name := view.Name.Pos, view.Name.Base()
	if view.Columns == nil {
		p.syntaxError(pos, "a recursive view must list its columns")
	}
	self := ast.TableName{Pos: pos, Path: []string{name}}
	body := &ast.Select{Pos: pos, From: []ast.TableExpr{&ast.Table{TableName: self}}}
	for _, column := range view.Columns {
		ref := &ast.ColumnRef{Pos: column.Pos, Path: []string{column.Name}}
		body.Targets = append(body.Targets, ast.Target{Pos: column.Pos, Value: ref})
	}
	cte := &ast.CTE{Pos: pos, Name: name, Columns: view.Columns, Query: view.Query}
	view.Query = &ast.Query{Pos: pos, With: &ast.With{Pos: pos, Recursive: true, CTEs: []*ast.CTE{cte}}, Body: body}
	return view
}

func (p *parser) alter() ast.Statement {
	alter := &ast.AlterTable{Pos: p.tok.pos}
	p.expect("alter")
	if !p.accept("table") {
		p.refuseOtherObject(alter.Pos, "ALTER", "TABLE")
	}
	p.refuseIf(otherAlterations, "all")
	alter.IfExists = p.acceptPair("if", "exists")
	alter.Name = p.relationName()
	alter.Add = list(p, p.addColumn)
	return alter
}

const otherAlterations = "any ALTER TABLE but ADD COLUMN"

func (p *parser) addColumn() (add ast.AddColumn) {
	p.refuseIf(otherAlterations, "alter", "attach", "cluster", "detach", "disable", "drop", "enable", "force",
		"inherit",
		"no", "not", "of", "options", "owner", "rename", "replica", "reset", "set", "validate")
	p.expect("add")
	if !p.accept("column") {
		p.refuseTableConstraint()
	}
	add.IfNotExists = p.ifNotExists()
	add.ColumnDef = p.columnDef()
	return add
}

func (p *parser) drop() ast.Statement {
	drop := &ast.Drop{Pos: p.tok.pos}
	p.expect("drop")
	drop.IsView = p.at("view")
	if !p.acceptAny("table", "view") {
		p.refuseOtherObject(drop.Pos, "DROP", "TABLE or VIEW")
	}
	drop.IfExists = p.acceptPair("if", "exists")
	drop.Name.Pos = p.tok.pos
	drop.Name.Path = p.dottedName("a table or view")
	p.refuseIf("dropping several things at once", ",")
	p.refuseIf("CASCADE", "cascade")
	p.accept("restrict")
	return drop
}
