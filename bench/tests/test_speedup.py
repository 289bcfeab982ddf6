from bench.speedup import Task, simulate

MS = 1_000_000


def test_a_serial_part_bounds_the_speedup_and_is_named():
    morsels = [Task("scan", 2 * MS, [0]) for _ in range(8)]
    tasks = [Task("plan", MS, None), *morsels, Task("merge", 3 * MS, range(1, 9))]
    found = simulate(tasks, 4)
    assert (found.one_core_ms, found.many_cores_ms, found.speedup) == (20, 8, 2.5)
    assert found.idle_nanoseconds.most_common(1) == [("merge", 3 * MS * 3 // 4)]
    assert simulate(tasks, 1).speedup == 1


def test_independent_chains_overlap():
    tasks = [Task("a", MS, None), Task("a", MS, [0, 0]), Task("b", MS, None), Task("b", MS, [2])]
    assert simulate(tasks, 32).speedup == 2
