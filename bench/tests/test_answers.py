from decimal import Decimal

import pyarrow as pa
import pytest

from bench.answers import Answer

LARGE = 20_000


def differs(a, b, ordered=False):
    first, second = (Answer.of(pa.table(columns), ordered=ordered) for columns in (a, b))
    return first.difference(second) is not None


@pytest.mark.parametrize(
    ("a", "b", "different"),
    [
        (0.1 + 0.2, 0.3, False),
        (1.0, 1.000001, True),
        (10**15, 10**15 + 1, True),
        (Decimal(7), 7, False),
        (Decimal(8), 7, True),
        (Decimal("1.01"), Decimal("1.02"), True),
        (Decimal("0.333333"), 1 / 3, False),
        (Decimal("0.333333"), 0.3334, True),
        (Decimal("0.666666"), Decimal("0.6667"), False),
        (None, 0, True),
        ("a", "b", True),
    ],
)
def test_values(a, b, different):
    assert differs({"x": [a]}, {"other_name": [b]}) == different


def test_order_counts_only_when_the_query_orders():
    a, b = {"x": [1, None, 2]}, {"x": [2, 1, None]}
    assert not differs(a, b)
    assert differs(a, b, ordered=True)


def test_missing_rows_and_columns():
    assert differs({"x": [1, 1]}, {"x": [1]})
    assert differs({"x": [1], "y": [1]}, {"x": [1]})


def test_large_results_compare_by_value_in_any_order_and_type():
    ids, texts = list(range(LARGE)), [str(n) for n in range(LARGE)]
    expected = {"id": ids, "text": texts}
    backwards = {
        "id": pa.array(ids[::-1], pa.int32()),
        "text": pa.array(texts[::-1], pa.string_view()),
    }
    assert not differs(backwards, expected)
    assert differs({"id": ids, "text": [*texts[:-1], "changed"]}, expected)
    assert differs({"id": ids, "text": texts[::-1]}, expected), "columns are out of step"


def test_nested_values_count_in_any_order():
    rows = [{"a": [1, None]}, {"a": []}, None]
    assert not differs({"x": rows}, {"x": rows[::-1]})
    assert differs({"x": rows}, {"x": [{"a": [1, 2]}, *rows[1:]]})
