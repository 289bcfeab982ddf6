"""The shell, on a pseudo-terminal whose screen an emulator keeps."""

import os
import re
import time
from contextlib import contextmanager, suppress

import pexpect
import pyte
import pytest
from harness import serve, shearwater, write

from bench import servers

UP, LEFT, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\x1b[D", "\x03", "\x04", "\x12"
TRAP = "\x1b]0;title\x07\x9b"
ENDLESS = "SELECT count(*) FROM t a, t b, t c WHERE (a.n + b.n + c.n) % 7 = 9;"
ROWS, COLUMNS = 16, 60


class Terminal:
    def __init__(self, process):
        self.process, self.received = process, ""
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.Stream(self.screen)

    def type(self, keys, until):
        """Types, and waits for the screen to end with a match of a pattern."""
        self.process.send(keys)
        deadline = time.monotonic() + 20
        while not re.search(f"(?:{until})$", shown := self.shown(), re.S):
            assert time.monotonic() < deadline, shown
            with suppress(pexpect.TIMEOUT):
                text = self.process.read_nonblocking(1 << 16, 1)
                self.received += text
                self.stream.feed(text)
        return shown

    def shown(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()


@contextmanager
def shell(home, *arguments, **variables):
    command = [str(part) for part in (servers.SHEARWATER, "query", *arguments)]
    variables |= {"HOME": str(home), "TERM": "xterm", "INPUTRC": os.devnull}
    options = {"env": variables, "dimensions": (ROWS, COLUMNS), "encoding": "utf-8"}
    with pexpect.spawn(command[0], command[1:], **options) as process:
        process.delaybeforesend = None
        terminal = Terminal(process)
        terminal.type("", until="sql>")
        yield terminal
        terminal.process.send(CTRL_D)
        process.expect(pexpect.EOF)
        assert process.wait() == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    write(folder / "t.parquet", {"n": range(10_000)}, row_group_size=100)
    write(folder / "Odd One.parquet", {"größe": [TRAP], f"trap{TRAP}": [1], "secret": [2]})
    return folder


@pytest.fixture(scope="module", params=["address", "folder"])
def target(request, folder):
    if request.param == "folder":
        yield folder
    else:
        with serve(folder) as client:
            yield client.address


def test_a_result_comes_with_its_time_and_pruning(target, tmp_path):
    with shell(tmp_path, target) as terminal:
        terminal.type(
            "SELECT n\rFROM t WHERE n IN (5, 5000);\r",
            until=r"sql> SELECT n\n +FROM t .*\n   n\n----\n   5\n5000\n\(2 rows\)\n"
            r"[\d.]+ m?s, read 2 of 100 row groups\nsql>",
        )


def test_ctrl_c_cancels_only_the_query_and_set_lasts(target, tmp_path):
    with shell(tmp_path, target) as terminal:
        terminal.type(f"SET timezone = 'Asia/Tokyo'; {ENDLESS}\r", until=r"\d\.\d s[^\n]*")
        terminal.type(CTRL_C, until=r"9;\nCancelled.\nsql>")
        terminal.type("SHOW timezone;\r", until=r"Asia/Tokyo\n.*sql>")


def test_editing_at_the_foot_of_the_screen(folder, tmp_path):
    with shell(tmp_path, folder) as terminal:
        terminal.type("TABLE t;\r", until=r"999\n\(1000 rows\)\nThere are more.*sql>")
        terminal.type(
            f"SELECT 'ab'\rAS nmae FROM tt{UP}\x05{LEFT * 2}東京",
            until=r"\nThere are more.*\nsql> SELECT 'a東京b'\n     AS nmae FROM tt",
        )
        terminal.type(
            "\x0e\x05;\r",
            until=r"\(line 2,\s*column\s*14\).*\n  AS nmae FROM tt\n {15}\^\nsql>",
        )


def test_a_tall_statement_leaves_its_result_on_the_screen(folder, tmp_path):
    with shell(tmp_path, folder) as terminal:
        paste = "\x1b[200~SELECT 0" + "\r\t+ 1" * 2 * ROWS + ";\x1b[201~"
        terminal.type(f"{paste}{LEFT}\x1b\r* 10", until=r"\+ 1\n +\* 10;")
        terminal.type("\r", until=r" 41\n.*sql>")
        terminal.type(f"dropped{CTRL_C}typed", until=r"dropped\nsql> typed")
        terminal.type(CTRL_C, until="sql>")


def test_the_history_outlasts_the_shell(folder, tmp_path):
    with shell(tmp_path, folder) as terminal:
        terminal.type("\x1b[200~SELECT 6 * 7\rAS answer;\x1b[201~\r", until=r"42\n.*sql>")
        terminal.type("SELECT 5 * 5;\r", until=r"25\n.*sql>")
    assert (tmp_path / ".local/state/shearwater/history").stat().st_mode & 0o777 == 0o600
    with shell(tmp_path, folder) as terminal:
        terminal.type(f"{UP}\r", until=r"25\n.*sql>")
        terminal.type(f"{CTRL_R}answ\r", until=r"42\n.*sql>")


def test_control_characters_never_reach_the_terminal(folder, tmp_path):
    with shell(tmp_path, folder) as terminal:
        terminal.type("SELECT * FROM od\t", until='FROM "Odd One"')
        terminal.type(" WHERE \t", until=r'WHERE\nU&"trap.*größe.*secret')
        terminal.type("tr\t = 1 AND grö\t > '';\r", until=r"\\x1b]0;title.*\(1 row\).*sql>")
        terminal.type('\\format csv\rTABLE "Odd One";\r', until=r",1,2\n.*sql>")
        terminal.type('\\format json\rTABLE "Odd One";\r', until=r":2}\n.*sql>")
        terminal.type('SELECT größe::int FROM "Odd One";\r', until=r"Error.*sql>")
        terminal.type(f"\x1b[200~'{TRAP}\x1b[201~{CTRL_C}", until=r"sql> '\\x1b.*sql>")
        assert not re.search("\x1b]|[\x07\x9b]", terminal.received)


def test_completion_offers_only_what_the_user_may_see(folder, tmp_path):
    config = tmp_path / "shearwater.yaml"
    config.write_text("roles: {few: {Odd One: {access: read, hide: [secret]}}}")
    token = shearwater("token", "add", "few", "--config", config, "--role", "few").stdout.decode()
    with (
        servers.running(servers.shearwater_command(folder, "--config", config)) as server,
        shell(tmp_path, server.address, SHEARWATER_TOKEN=token) as terminal,
    ):
        terminal.type("SELECT \t", until=r'SELECT\nU&"trap\S*\s+größe')
        terminal.type("* FROM \t", until=r'FROM\n"Odd One"  system.')
        terminal.type("o\t", until='FROM "Odd One"')
        terminal.type(" WHERE secr\t!", until="secr!")
        terminal.type(CTRL_C, until="sql>")
        assert "secret" not in terminal.received
