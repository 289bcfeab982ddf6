"""The dialect, under the newest SQLAlchemy and again under the one that Superset pins."""

import math
import os
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
import sqlalchemy as sa
from harness import serve, url_of, write
from samples import SCALARS, scalar_columns
from sqlalchemy import orm

IS_OLD = sa.__version__.startswith("1.")
TEXTS = [
    "'; SELECT 1 --",
    "back\\slash\\",
    "\\'",
    '"quoted"',
    "100% %s %%",
    "? $1 :name",
    "%(name)s",
    "{fn x} /* é */\n",
]
ODD_TABLE = 'Odd "name" 100%_\\'


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sqlalchemy")
    write(folder / "scalars.parquet", scalar_columns())
    nested = {
        "list": [[1, None]],
        "lists": [[["a"], []]],
        "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
        "struct": [{"x": 1}],
    }
    write(folder / "nested.parquet", nested)
    write(folder / "cities.parquet", {"id": [1, 2], "name": ["Oslo", "Lima"]})
    trips = {
        "id": [1, 2, 3, 4],
        "city_id": [1, 1, 2, 1],
        "fare": [Decimal("1.50"), Decimal("2.25"), None, Decimal("10.00")],
        "at": [datetime(2024, 1, 1), datetime(2024, 1, 9), *[datetime(2024, 2, 1, 12)] * 2],
    }
    write(folder / "trips.parquet", trips)
    write(folder / f"{ODD_TABLE}.parquet", {name: [name] for name in [*TEXTS, "lateral", "time"]})
    (folder / "broken.parquet").write_bytes(b"this is not Parquet")
    os.utime(folder / "broken.parquet", (0, 0))  # or it might still be being written
    with serve(folder) as client:
        yield client.address


@pytest.fixture(scope="module")
def engine(address):
    engine = sa.create_engine(url_of(address), future=True)
    yield engine
    engine.dispose()


@pytest.fixture
def db(engine):
    with engine.connect() as db:
        yield db


def reflect(db, name, **options):
    return sa.Table(name, sa.MetaData(), autoload_with=db, **options)


def inlined(statement):
    """Compiles as Superset does: with literals, and a dialect that has never connected."""
    dialect = sa.engine.make_url("shearwater://").get_dialect()()
    return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


def assert_rows(db, statement, expected):
    assert db.execute(statement).all() == expected
    assert db.exec_driver_sql(inlined(statement)).all() == expected


def test_names_are_reflected(engine):
    inspector = sa.inspect(engine)
    assert inspector.default_schema_name == "public"
    assert inspector.get_schema_names() == ["public", "system"]
    tables = [ODD_TABLE, "broken", "cities", "nested", "scalars", "trips"]
    assert inspector.get_table_names() == inspector.get_table_names("public") == tables
    assert inspector.get_table_names("other") == inspector.get_view_names() == []


@pytest.mark.parametrize(
    ("name", "schema", "exists"),
    [
        ("trips", None, True),
        ("TRIPS", "public", True),
        (ODD_TABLE, None, True),
        ("tr_ps", None, False),
        ("trips", "other", False),
        ("trips' OR ''='", None, False),
    ],
)
def test_has_table(engine, name, schema, exists):
    assert sa.inspect(engine).has_table(name, schema) is exists


def test_types_are_reflected(engine):
    inspector = sa.inspect(engine)
    columns = inspector.get_columns("scalars") + inspector.get_columns("nested", "public")
    assert {c["name"]: c["type"].compile(engine.dialect) for c in columns} == {
        "id": "BIGINT",
        "boolean": "BOOLEAN",
        "int8": "TINYINT",
        "int16": "SMALLINT",
        "int32": "INTEGER",
        "int64": "BIGINT",
        "uint8": "UTINYINT",
        "uint16": "USMALLINT",
        "uint32": "UINTEGER",
        "uint64": "UBIGINT",
        "float32": "REAL",
        "float64": "DOUBLE PRECISION",
        "decimal": "DECIMAL(30, 10)",
        "text": "VARCHAR",
        "binary": "BYTEA",
        "uuid": "UUID",
        "date": "DATE",
        "time": "TIME WITHOUT TIME ZONE",
        "timestamp": "TIMESTAMP WITHOUT TIME ZONE",
        "timestamptz": "TIMESTAMP WITH TIME ZONE",
        "list": "BIGINT[]",
        "lists": "VARCHAR[][]",
        "map": "MAP",
        "struct": "STRUCT",
    }


def test_there_are_no_keys_or_indexes(db):
    trips = reflect(db, "trips", schema="public")
    assert [*trips.primary_key, *trips.foreign_keys, *trips.indexes] == []
    assert db.scalar(sa.select(sa.func.count()).select_from(trips)) == 4


def test_a_missing_table_is_told_from_a_broken_one(db):
    with pytest.raises(sa.exc.NoSuchTableError):
        reflect(db, "nothing")
    with pytest.raises(sa.exc.DBAPIError, match=r"broken\.parquet"):
        reflect(db, "broken")


@pytest.mark.parametrize("name", SCALARS)
def test_values_arrive_and_compare_exactly(db, name):
    table = reflect(db, "scalars")
    column, (_, value, neighbour) = table.c[name], SCALARS[name]
    values = db.execute(sa.select(column).order_by(table.c.id)).scalars().all()
    assert values == [value, neighbour, None]
    assert type(values[0]) is type(value)
    assert_rows(db, sa.select(table.c.id).where(column == value), [(0,)])
    assert_rows(db, sa.select(table.c.id).where(column.in_([neighbour])), [(1,)])
    assert db.scalar(sa.select(sa.cast(column, column.type)).where(table.c.id == 0)) == value


def test_nested_values(db):
    table = reflect(db, "nested")
    assert_rows(db, sa.select(table), [([1, None], [["a"], []], [("k", 1)], {"x": 1})])
    assert_rows(db, sa.select(table.c.list[1]), [(1,)])


@pytest.mark.parametrize("delta", [timedelta(days=2, microseconds=1), -timedelta(seconds=0.5)])
def test_intervals(db, delta):
    trips = reflect(db, "trips")
    first = sa.select(trips.c.at + delta).where(trips.c.id == 1)
    assert_rows(db, first, [(datetime(2024, 1, 1) + delta,)])
    assert db.scalar(sa.select(sa.cast(sa.literal(delta), sa.Interval))) == delta


def test_months_are_not_made_days(db):
    assert db.scalar(sa.select(sa.cast(sa.literal("1 month"), sa.Interval))) == (1, 0, 0)


def test_infinity(db):
    assert_rows(db, sa.select(sa.literal(-math.inf)), [(-math.inf,)])


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(db, text):
    column = reflect(db, ODD_TABLE).c[text]
    statement = sa.select(column, sa.literal(text).label("copy")).where(column == text)
    assert_rows(db, statement, [(text, text)])
    assert_rows(db, sa.select(column).where(column.contains(text, autoescape=True)), [(text,)])


def test_keywords_can_be_names(db):
    table = sa.table(ODD_TABLE, sa.column("lateral"), sa.column("time")).alias("tablesample")
    assert_rows(db, sa.select(table), [("lateral", "time")])


def test_joins_and_groups(db):
    trips, cities = reflect(db, "trips"), reflect(db, "cities")
    total = sa.func.sum(trips.c.fare).label("total")
    statement = (
        sa.select(cities.c.name, total)
        .join_from(trips, cities, trips.c.city_id == cities.c.id)
        .where(trips.c.at >= date(2024, 1, 2))
        .group_by(cities.c.name)
        .having(sa.func.count() > 0)
        .order_by(total.desc().nulls_last())
    )
    assert_rows(db, statement, [("Oslo", Decimal("12.25")), ("Lima", None)])


def test_grouping_by_an_expression_with_a_parameter(db):
    month = sa.func.date_trunc("month", reflect(db, "trips").c.at).label("month")
    statement = sa.select(month, sa.func.count()).group_by(month).order_by(month)
    assert_rows(db, statement, [(datetime(2024, 1, 1), 2), (datetime(2024, 2, 1), 2)])


@pytest.mark.parametrize(
    ("refine", "ids"),
    [
        (lambda q, t: q.limit(2), [1, 2]),
        (lambda q, t: q.offset(3), [4]),
        (lambda q, t: q.limit(1).offset(1), [2]),
        (lambda q, t: q.where(t.id.in_([])), []),
        (lambda q, t: q.where(t.id.not_in([])), [1, 2, 3, 4]),
        (lambda q, t: q.where(t.id % 2 == 0), [2, 4]),
        (lambda q, t: q.where(t.id > 3.5), [4]),
        (lambda q, t: q.where(t.fare / 2 == Decimal("1.125")), [2]),
        (lambda q, t: q.where(t.fare.is_not_distinct_from(None)), [3]),
        (lambda q, t: q.where(sa.tuple_(t.id, t.city_id).in_([(1, 1), (3, 1)])), [1]),
        (lambda q, t: q.where(sa.extract("month", t.at) == 2), [3, 4]),
        (lambda q, t: q.where(sa.cast(t.fare, sa.String).ilike("%.25")), [2]),
        (lambda q, t: q.where(sa.cast(t.fare, sa.Text).regexp_match("^10")), [4]),
        (lambda q, t: q.where(sa.case((t.id > 2, "late"), else_="early") == "late"), [3, 4]),
    ],
)
def test_clauses(db, refine, ids):
    columns = reflect(db, "trips").c
    statement = refine(sa.select(columns.id).order_by(columns.id), columns)
    assert_rows(db, statement, [(n,) for n in ids])


def test_division_means_what_the_version_says(db):
    column = reflect(db, "trips").c.id
    assert db.scalar(sa.select(column / 2).where(column == 3)) == (1 if IS_OLD else 1.5)


def test_windows_and_common_tables(db):
    trips = reflect(db, "trips").c
    rank = sa.func.row_number().over(partition_by=trips.city_id, order_by=trips.id.desc())
    running = sa.func.sum(trips.id).over(order_by=trips.id, rows=(-1, 0))
    ranked = sa.select(trips.id, rank.label("rank"), running.label("running")).cte()
    statement = sa.select(ranked.c.id, ranked.c.running).where(ranked.c.rank == 1)
    assert_rows(db, statement.order_by(ranked.c.id), [(3, 5), (4, 7)])


def test_orm(engine):
    base = orm.declarative_base()

    class Trip(base):
        __tablename__ = "trips"
        id = sa.Column(sa.BigInteger, primary_key=True)
        city_id = sa.Column(sa.ForeignKey("cities.id"))
        fare = sa.Column(sa.Numeric(4, 2))

    class City(base):
        __tablename__ = "cities"
        id = sa.Column(sa.BigInteger, primary_key=True)
        name = sa.Column(sa.String)
        trips = orm.relationship(Trip, order_by=Trip.id)

    with orm.Session(engine) as session, session.begin():
        assert [trip.id for trip in session.get(City, 1).trips] == [1, 2, 4]
        dear = sa.select(City).where(City.trips.any(Trip.fare > 5))
        assert [city.name for city in session.scalars(dear)] == ["Oslo"]
        for load in (orm.joinedload, orm.selectinload):
            session.expunge_all()
            last = session.query(City).options(load(City.trips)).order_by(City.id.desc()).first()
            assert [(trip.id, trip.fare) for trip in last.trips] == [(3, None)]


def test_rows_can_be_read_in_parts(db):
    result = db.execute(sa.text("SELECT * FROM generate_series(1, :n)"), {"n": 300_000})
    assert result.fetchone() == (1,)
    parts = list(result.scalars().partitions(100_000))
    assert [n for part in parts for n in part] == list(range(2, 300_001))


def test_errors_leave_the_connection_usable(db):
    with pytest.raises(sa.exc.ProgrammingError, match='"nothing" does not exist'):
        db.exec_driver_sql("SELECT nothing FROM trips")
    with pytest.raises(sa.exc.ProgrammingError, match="division by zero"):
        db.exec_driver_sql("SELECT 1 / (n - 900000) FROM generate_series(1, 900000) t(n)").all()
    assert db.scalar(sa.select(1)) == 1


def test_the_time_zone_belongs_to_the_connection(address):
    engine = sa.create_engine(url_of(address, timezone="Asia/Tokyo"), future=True)
    hour = sa.text("SELECT extract(hour FROM TIMESTAMPTZ '2024-01-01 00:00Z')")
    with engine.connect() as changed, engine.connect() as other:
        changed.exec_driver_sql("SET TIME ZONE 'Europe/Paris'")
        assert (changed.scalar(hour), other.scalar(hour)) == (1, 9)
    engine.dispose()


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("/?ssl=true", "unknown URL option 'ssl'"),
        ("/?tls=true&tls=false", "twice"),
        ("/sales", "the only database"),
    ],
)
def test_mistakes_in_the_url_are_named(tail, message):
    with pytest.raises(sa.exc.ArgumentError, match=message):
        sa.create_engine(f"shearwater://127.0.0.1{tail}")


@pytest.mark.skipif(IS_OLD, reason="this is that run")
def test_all_of_this_under_the_old_version():
    environment = {**os.environ, "PYTHONPATH": str(Path(sys.prefix, "old-sqlalchemy"))}
    check = "import sqlalchemy, pytest; assert sqlalchemy.__version__ < '2'; exit(pytest.main())"
    command = [sys.executable, "-c", check, "-q", "-Werror::sqlalchemy.exc.SAWarning", __file__]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
