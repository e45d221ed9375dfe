import json

import pytest

from pingstone.lists import ListError, read_list
from pingstone.server import BadRow

ROWS = [("a.test:25566", "Café", "java"), ("[::1]:19132", None, "bedrock")]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "list"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_list(str(path)))

    return read


def test_an_address_a_line(read):
    rows = read("\ufeff# mine\r\n\r\n  lobby  # the first\r\n[::1]:1\r\nhost.test\rip")
    assert [(row.address, row.line) for row in rows] == [
        ("lobby", 3),
        ("[::1]:1", 4),
        ("host.test", 5),
        ("ip", 6),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "host,port,name,edition\na.test,25566,Café,java\n::1,19132,,bedrock\n",
        "\ufeffMy servers;;\r\n;;\r\n Name ; IP ;PORT;Edition\r\n"
        "Café; a.test ;25566.0;Java\r\n;;;\r\n;::1;19.132;BEDROCK",
        'Servers\n\naddress\tname\tedition\tnotes\n# off\n'
        '"a.test:25566"\t"Café"\tjava\t"x\ny"\n[::1]:19132\t\tPE',
        "sep=;\n#;Server Address;Server name;edition\n"
        "1;a.test:25566;Café;java\n2;[::1]:19132;;bedrock",
        json.dumps(
            [{"name": "Café", "ip": "a.test", "port": 25566, "type": "PC", "color": "#fff"},
             {"ip": "::1", "port": "19132", "type": "PE", "name": None}],
            indent=1,
        ),
    ],
)  # fmt: skip
def test_files_as_people_save_them(read, content):
    assert [(row.address, row.name, row.edition) for row in read(content)] == ROWS


def test_a_bad_row_keeps_its_line_and_the_rest_go_on(read):
    rows = read("address,port,edition\na.test,x,\nb.test,1,pocket pc\nc.test:1,2,\nd.test,,\n")
    assert [(row.line, isinstance(row, BadRow)) for row in rows] == [
        (2, True),
        (3, True),
        (4, True),
        (5, False),
    ]
    rows = read('host,name\na.test,"open\nb.test,x\n')
    assert [(row.line, isinstance(row, BadRow)) for row in rows] == [(2, True), (3, False)]
    assert [row.line for row in read('[\n{"ip": "a"},\n\n"b",\n{}]')] == [2, 4, 5]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a.test\n".encode("utf-16-le"), "--encoding utf-16le"),
        (b"PK\3\4\x14\0", "save a spreadsheet as CSV"),
        ("Name Address\n---- -------\nA    a.test", "Export-Csv"),
        ('[{"ip": "a"', "not valid JSON"),
        ('// mine\n[\n{"ip": "a"}]', "not valid JSON"),
        ('{"servers": []}', "array"),
        ("a" * 100_000, "line 1 is longer"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_names_the_cause(read, content, words):
    with pytest.raises(ListError, match=words):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "Server IP\n\nname,address\n#1 Best,a.test\n# off,c.test\nB,b.test",
        "# note\n" * 30 + "IP Address\na.test\n\ufeffIP Address\nb.test",
    ],
    ids=["a title like a header", "joined files"],
)
def test_headers_among_other_lines(read, content):
    assert [row.address for row in read(content)] == ["a.test", "b.test"]


@pytest.mark.parametrize("title", ["servers.csv", "Example.net", "v1.2\n\nas of May"])
def test_a_title_that_could_be_a_host_name(read, title):
    rows = read(f"{title}\nname;host\nA;a.test\nB;b.test\n")
    assert [(row.name, row.address) for row in rows] == [("A", "a.test"), ("B", "b.test")]


@pytest.mark.parametrize(
    ("content", "addresses"),
    [
        ("a.test\nhost\nb.test", ["a.test", "host", "b.test"]),
        ("a.test\nb.test\nname,host", ["a.test", "b.test", "name,host"]),
        ("10.0.0.1\nname,host", ["10.0.0.1", "name,host"]),
        ("a.test\n[\nb.test", ["a.test", "[", "b.test"]),
        ("a.test  # new name, IP\nb.test", ["a.test", "b.test"]),
        ("a.test\t# new name, IP\nb.test", ["a.test", "b.test"]),
        ("lobby  # new name, IP\nb.test", ["lobby", "b.test"]),
    ],
)
def test_no_address_is_lost_as_a_title_or_header(read, content, addresses):
    assert [row.address for row in read(content)] == addresses


@pytest.mark.parametrize("content", ["Server #,IP\n1,a.test", "name\t# online\tIP\nA\t1\ta.test"])
def test_a_column_may_be_named_with_a_hash(read, content):
    assert [row.address for row in read(content)] == ["a.test"]


def test_a_stray_quote_is_not_closed_by_a_later_row(read):
    rows = read('address,name\na,"Bob\nb,two\nc,"Three, Inc"\n')
    assert [(row.line, row.name) for row in rows] == [(2, None), (3, "two"), (4, "Three, Inc")]
