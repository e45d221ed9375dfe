import json

import pytest
from msgspec.structs import asdict

from pingstone import Report, Server
from pingstone._common.options import Options
from pingstone.cli.formats import Csv, JsonLines
from pingstone.lists import ListError, RepeatFilter, read_list
from pingstone.report import FIELDS
from pingstone.server import BadRow, ListedServer, options_for, problems_of

ROWS = [("a.test:25566", "Café", "java"), ("[::1]:19132", None, "bedrock")]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "list"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_list(str(path), **options))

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
        '#TYPE Selected.Server\r\n"Name","Address","Edition"\r\n"Café","a.test:25566","java"\r\n'
        '"","[::1]:19132","bedrock"\r\n'.encode("utf-16"),
        "\ufeffname\tip\tedition\nCafé\ta.test:25566\tje\n\t[::1]:19132\tbe"
        .encode("utf-16-be"),
        "Server;;\nas of May;;\nServer;IP:Port;Edition\n"
        "Café;a.test:25566;ｊａｖａ\n;[::1]:19132;PE",
        "```\n| Name | Server | Edition |\n|---|---|---|\n| Café | a.test:25566 | java |\n"
        "| | [::1]:19132 | bedrock |\n```",
        '{"name": "Café", "host": "a.test", "port": 25566, "edition": "java"}\r\n\n'
        '{"address": "[::1]:19132", "name": NaN, "edition": "bedrock"}',
        '{\n "Name": "Café",\n "Address": "a.test:25566",\n "Edition": "java"\n}\n'
        '{\n "ip": "::1",\n "port": 19132.0,\n "type": "PE"\n}\n',
        json.dumps(
            [{"name": "Café", "ip": "a.test", "port": 25566, "type": "PC", "color": "#fff"},
             {"ip": "::1", "port": "19132", "type": "PE", "name": None}],
            indent=1,
        ),
    ],
    ids=range(11),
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
        (b"PK\3\4\x14\0", "CSV or TSV"),
        ("Name Address\n---- -------\nA    a.test\nB    b.test", "CSV or TSV"),
        ("---\nservers:\n" + "  - name: A\n    host: a.test\n    port: 25565\n" * 99, "JSON Lines"),
        ("- host: a.test\n  tags: [pvp, server]\n- host: b.test\n", "not in a form that we read"),
        ("servers:\n- a.test\n- b.test\n", "not in a form that we read"),
        ('[[servers]]\nname = "A"\nhost = "a.test"\n', "not in a form that we read"),
        ("<servers>\n<server>\n<ip>a.test</ip>\n</server>\n</servers>", "not in a form"),
        ("a.test,25565\n" * 3, "an `address` heading"),
        ('[{"ip": "a"', "not valid JSON"),
        ('// mine\n[\n{"ip": "a"}]', "not valid JSON"),
        ('{"servers": []}', "array"),
        ("a" * 100_000, "line 1 is longer"),
    ],
    ids=range(13),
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
        ("proxy\nlobby\nserver\nsurvival", ["proxy", "lobby", "server", "survival"]),
        ("server\nlobby", ["server", "lobby"]),
        ("host", ["host"]),
        ("lobby\nip\na.test", ["lobby", "ip", "a.test"]),
        ("server,25565\nlobby,25566", ["server,25565", "lobby,25566"]),
        ("name,server\nMain,server", ["server"]),
        ("name,address\n# 1 Survival,a.test\n# a remark\n#2,b.test", ["a.test", "b.test"]),
        ('{"hostname":null,"ip":"a.test"}\n{"hostname":"b.test","ip":null}', ["a.test", "b.test"]),
        ("hostname,ip\n" + "a.test,\n" * 30 + ",::1", ["a.test"] * 30 + ["::1"]),
        ('ip,name\na.test,"Big\nb.test,x\nc.test,Small"', ['a.test,"Big', "b.test", "c.test"]),
        ("minecraft://?addExternalServer=A|a.test", ["minecraft://?addExternalServer=A|a.test"]),
        ("ip,port\nhttps://a.test/,7", ["a.test:7"]),
    ],
)
def test_no_address_is_lost_as_a_title_or_header(read, content, addresses):
    assert [row.address for row in read(content, warn=pytest.fail)] == addresses


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("server\nb.test", "line 1, 'server', is taken for a heading"),
        ("lobby\nname,address\nB,b.test", "line 1, 'lobby', is above the header"),
        ("A,a.test\nname,address\nB,b.test", "line 1, 'A,a.test', is above the header"),
        ("name,address\n# Old one,a.test\nB,b.test", "line 2 starts with #, so 'a.test' is left"),
    ],
)
def test_a_line_that_could_be_a_server_is_left_out_only_with_a_warning(read, content, words):
    rows = read(content, warn=(warnings := []).append)
    assert [row.address for row in rows] == ["b.test"]
    assert len(warnings) == 1 and words in warnings[0]


def test_a_cell_may_have_several_lines_that_name_addresses(read):
    [row] = read('name,address\n"Was at\nold.test\nuntil May, 2020",a.test')
    assert row.address == "a.test"


@pytest.mark.parametrize("content", ["Server #,IP\n1,a.test", "name\t# online\tIP\nA\t1\ta.test"])
def test_a_column_may_be_named_with_a_hash(read, content):
    assert [row.address for row in read(content)] == ["a.test"]


def test_a_stray_quote_is_not_closed_by_a_later_row(read):
    rows = read('address,name\na,"Bob\nb,two\nc,"Three, Inc"\n')
    assert [(row.line, row.name) for row in rows] == [(2, None), (3, "two"), (4, "Three, Inc")]


def test_a_bad_byte_costs_one_character_and_a_warning(read):
    content = ("name,host\n" + "A,a.test\n" * 9999 + "Café,b.test\nC,c.test\n").encode("cp1252")
    rows = read(content, warn=(warnings := []).append)
    assert (len(rows), rows[-2].name, rows[-1].name) == (10_001, "Caf\ufffd", "C")
    assert len(warnings) == 1 and "line 10001 " in warnings[0] and "--encoding" in warnings[0]
    assert read(content, encoding="windows-1252", warn=pytest.fail)[-2].name == "Café"
    assert read("name,host\n\ufffd,a.test", warn=pytest.fail)[0].name == "\ufffd"


@pytest.mark.parametrize("encoding", ["latin-1", "cp850", "utf-16le", "gb18030", "mac_roman"])
def test_an_encoding_by_name_unless_there_is_a_byte_order_mark(read, encoding):
    for saved_as in (encoding, "utf-8-sig", "utf-16"):
        assert read("name,ip\nCafé,a.test".encode(saved_as), encoding=encoding)[0].name == "Café"


@pytest.mark.parametrize(
    "content",
    [
        "Name,Host,IP\nA,Maple Hosting,a.test\nB,Aternos,b.test",
        "Name,Host,IP\nA,Aternos,a.test\nB,Shockbyte,b.test",
        "Server,Host\na.test,Aternos\nb.test,Shockbyte",
        "Server,IP\nMaple.net,a.test\nB.org,b.test",
        "Address,IP\n1 High Street,a.test\n2 Low Road,b.test",
        "ip,address\n10.0.0.1,a.test\n10.0.0.2,b.test",
        "ip,hostname\n10.0.0.1,a.test\n10.0.0.2,b.test",
        "host,ip\na.test,\nb.test,",
        "host,ip\na.test,a.test\nb.test,b.test",
        "Host,IP\nann@mail.test,a.test\nbob@mail.test,b.test",
        "Server\na.test  # mine\nb.test",
        "Servers:\na.test\nb.test",
        "Name,IP,Servers\nA,a.test,3\nB,b.test,12",
        "Address\n-------\na.test \nb.test ",
        '{"host": "Aternos", "ip": "a.test"}\n{"host": "host.example", "ip": "b.test"}',
    ],
)
def test_the_column_that_plainly_is_the_address(read, content):
    assert [row.address for row in read(content)] == ["a.test", "b.test"]


@pytest.mark.parametrize(
    "content", ["Name,Host,IP\nA,aternos.org,a.test", '[{"Host": "aternos.org", "IP": "a.test"}]']
)
def test_two_columns_that_could_be_the_address(read, content):
    with pytest.raises(ListError, match="'Host' and 'IP' could each be the address"):
        read(content)


def test_cells_without_a_header_name_the_cause(read):
    assert "header" in read("a.test,25565")[0].problem


def test_an_unquoted_comma_does_not_make_a_name_the_address(read):
    shifted, with_a_note = read("name,address\nMaple, Inc,a.test\nB,b.test,a note")
    assert "quote" in shifted.problem and with_a_note == Server("b.test", "B", None, 3)


def test_a_bad_json_line_costs_that_line(read):
    rows = read('{"address": "a"}\n{"address": \n{"name": "x"}\n"b"\n' + "[" * 5000)
    assert [isinstance(row, BadRow) for row in rows] == [False, True, True, False, True]
    assert [row.line for row in rows] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("fields", [None, FIELDS])
@pytest.mark.parametrize("format", [JsonLines, Csv])
def test_our_own_output_is_a_list(read, format, fields):
    # The port is that of an SRV record, and the protocol is the server's: neither is a setting.
    found = {"ip": "10.0.0.1", "port": 25577, "protocol": -1, "edition": "java", "via": "status"}
    reports = [
        Report(address="a.test", name="A", online=True, data={"id": 7}, **found),
        Report(address="b.test:1", online=False),
    ]
    writer = format(fields)
    assert [
        (type(row), row.address, row.name, row.data)
        for row in read(writer.header() + "".join(map(writer.line, reports)), keep_columns=True)
    ] == [(Server, "a.test", "A", {"id": 7}), (Server, "b.test:1", None, None)]


def test_other_columns_are_kept_on_request(read):
    table = "Id,name,host,port,Owner,group,socks,Owner\n7,A,a.test,1,Ann,G,,Bob\n8,,b.test,x"
    assert [row.data for row in read(table)] == [None, None]
    assert [row.data for row in read(table, keep_columns=True)] == [
        {"Id": "7", "Owner": "Ann", "group": "G", "Owner (8)": "Bob"},
        {"Id": "8", "Owner": "", "group": "", "Owner (8)": ""},
    ]
    [row] = read(r'{"ip": "a", "id": 7, "tags": ["\ud800", null]}', keep_columns=True)
    assert row.data == {"id": 7, "tags": ["\ufffd", None]}


def test_every_option_is_a_column(read):
    options = Options(
        timeout=2.5,
        edition="java",
        ping=False,
        protocol=47,
        virtual_host="v",
        query=True,
        query_port=9,
        wait=1.5,
        dns="10.0.0.1",
        proxy_protocol=2,
        socks="socks5://10.0.0.2",
        public_only=True,
    )
    values = asdict(options)
    assert not values.items() & asdict(Options()).items()
    [row] = read(f"ip,{','.join(values)}\na.test,{','.join(map(str, values.values()))}")
    assert options_for(row, Options()) == options


WINDOW = "Sun 02:00-04:00 Europe/Berlin"
SETTINGS = "address,group,color,maintenance,muted,hidden,timeout,protocol,query,query_port"


@pytest.mark.parametrize(
    "content",
    [
        f"{SETTINGS}\na.test,Main,#ff8800,{WINDOW},true,false,2.5,-1,true,25570",
        "Address;Group;Colour;Maintenance;Muted;Hidden;Timeout (s);Protocol;Query;Query Port\r\n"
        "a.test;Main;#FF8800;Sun\xa002:00-04:00 Europe/Berlin;WAHR;FALSCH;2,5;−1;WAHR;25.570\r\n"
        ";;;;;;;;;",
        f'{SETTINGS}\na.test,Main,FF8800,"{WINDOW}",x,,2.50,-1.00,1,"25,570"',
        f"{SETTINGS}\na.test, Main ,#f80,{WINDOW},Yes,No,２.５ s,\'-1,1.0,2.5570E+04",
        json.dumps(
            [{"ip": "a.test", "group": "Main", "color": "#FF8800", "maintenance": WINDOW,
              "muted": True, "timeout": 2.5, "protocol": -1, "query": True, "queryPort": 25570}]
        ),
    ],
)  # fmt: skip
def test_settings_however_they_were_saved(read, content):
    [row] = read(content)
    options = (("timeout", 2.5), ("protocol", -1), ("query", True), ("query_port", 25570))
    settings = {"group": "Main", "color": "#ff8800", "maintenance": WINDOW, "muted": True}
    assert row == ListedServer("a.test", line=row.line, options=options, **settings)


@pytest.mark.parametrize(
    ("column", "value"),
    [("timeout", "0"), ("timeout", "nan"), ("wait", "1,000"), ("query_port", "2.56E+04"),
     ("proxy_protocol", "3"), ("muted", "maybe"), ("color", "reddish"), ("dns", "a.test"),
     ("socks", "http://user:secret@a")],
)  # fmt: skip
def test_a_bad_value_costs_its_setting(read, column, value):
    [row] = read(f"address;{column};ping;group\na.test;{value};no;G")
    assert (row.options, row.group, row.muted, row.color) == ((("ping", False),), "G", False, None)
    [problem] = row.problems
    assert problem.startswith(column) and "secret" not in problem


def test_an_unreadable_hidden_cell_hides_its_row(read):
    [row] = read("address,hidden\na.test,staff only")
    assert row.hidden and row.problems[0].endswith("the row is hidden")


def test_a_row_cannot_undo_public_only(read):
    rows = read("ip,public_only,dns,socks\na,no,127.0.0.1,socks5://127.0.0.1\nb,yes,,")
    strict = Options(public_only=True)
    assert options_for(rows[0], strict) == strict and len(problems_of(rows[0], strict)) == 3
    assert options_for(rows[0], Options()).dns == "127.0.0.1"
    assert options_for(rows[1], Options()).public_only and not problems_of(rows[1], strict)


def test_repeats(read):
    rows = read(
        "address,edition,virtual_host\nmc.test\nMC.test.\nmc.test:25565,java\nｍｃ。test\n"
        "mc.test:25566\nmc.test,bedrock\nmc.test:19132,bedrock\nmc.test:25565,bedrock\n"
        "mc.test,,lobby\n::1\n[0::1]:25565\na b\na b\n"
    )
    repeats = RepeatFilter(Options())
    assert [row.line for row in repeats.first_of_each(rows)] == [2, 6, 7, 9, 10, 11, 13, 14]
    assert repeats.skipped == 5


def test_the_monitors_columns(read):
    table = 'address,behind,join,note,notify,Start Grace\na.test,Hub,play.test,Hi,"a, b;c a",90 s'
    settings = {"behind": "Hub", "join": "play.test", "note": "Hi", "start_grace": 90}
    assert read(table) == [ListedServer("a.test", line=2, notify=("a", "b", "c"), **settings)]
    assert read('{"ip": "a.test", "notify": ["a", "b"]}')[0].notify == ("a", "b")


@pytest.mark.parametrize(
    ("column", "value"),
    [("join", "ask us"), ("start_grace", "-1"), ("start_grace", "1e999"), ("start_grace", "nan")],
)
def test_a_bad_value_for_the_monitor_costs_its_setting(read, column, value):
    [row] = read(f"address,{column},note\na.test,{value},Hi\n")
    assert (getattr(row, column), row.note) == (None, "Hi") and row.problems[0].startswith(column)


def test_a_list_sites_own_columns_are_only_data(read):
    table = "address,join,note,color,Premium\na.test,2020-01-01 10:00,Hi,teal-ish,yes\n"
    data = {"join": "2020-01-01 10:00", "note": "Hi", "color": "teal-ish", "Premium": "yes"}
    assert read(table, keep_columns=True, for_monitor=False) == [
        Server("a.test", line=2, data=data)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "address,name,hidden\na.test,Staff",
        "address,name,hidden\na.test,Staff,",
        'address,name,hidden\na.test,"Staff",',
        "address,name,hidden\na.test,Staff,tr",
        "address,name,hidden\na.test,Staff true\n",
        "address,name,group,hidden\na.test,Staff, old,,true\n",
        "address,name,group,hidden,,\na.test,Staff, old,,true,\n",
        "address,name,hidden,muted\na.test,Yes, no,true,\n",
        "address,name,group,hidden\na.test,Staff,true,\n",
        "address,name hidden\na.test,Staff,true\n",
        "address,hiden\na.test,x\n",
        "address,hiden\na.test,ture\n",
        "address,Private\na.test,1\n",
        "address,Versteckt\na.test,WAHR\n",
        "address,hidden,Hidden\na.test,,yes\n",
        "address,public\na.test,no\n",
        "address,visibility\na.test,Private\n",
        '{"ip": "a.test", "hide": true}',
        '{"ip": "a.test", "site": {"hidden": true}}',
    ],
)
def test_a_row_that_may_have_been_meant_to_be_hidden(read, content):
    [row] = read(content)
    assert row.may_be_hidden


@pytest.mark.parametrize(
    "content",
    [
        "address,name,hidden\na.test,A,\n",
        "address,name,hidden\na.test,A,no",
        "address,name,hidden,,\na.test,A,\n",
        "| address | hidden |\n|---|---|\n| a.test | |",
        "address,name,group\na.test,A\n",
        "id,address,name,muted,query,Owner,Private\n1,a.test,X,yes,1,Ann,no\n",
        '{"address": "a.test", "online": true, "via": "status"}',
    ],
)
def test_a_row_that_is_plainly_public(read, content):
    [row] = read(content)
    assert not getattr(row, "may_be_hidden", None)
