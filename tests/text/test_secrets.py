"""What counts as a secret or as personal data, and where each starts and ends."""

import runpy
from pathlib import Path

import pytest

from memkit.text.masking import masked
from memkit.text.personal_data import personal_data_in
from memkit.text.secrets import secrets_in

TAIL = "Zq7hunterABCDEFGHabcdefgh1234567890xy"
UUID = "a8aa7342-1004-49e0-b73c-995062472e90"
PEM = "-----{} PGP PRIVATE " + "KEY BLOCK-----"

# The secret stands between « and ».
SECRETS = [
    # Labels and links.
    *("**Password:** «Zq7hunter22x»", "password  = «Zq7hunter22x»", "password:\t«Zq7hunter22x»"),
    *("password：«Zq7hunter22x»", "--password «hunter» -v", "DB_PASS=«hunter»", "PIN «4711»"),
    *(
        "数据库密码是 «Plum7#kettle42»",
        "密码：«Plum7#kettle43»，请保密",
        "Пароль: «Plum7#kettle44»",
    ),
    *("Contraseña: «Plum7#kettle45»", "パスワード「«umeboshi»」で", "İİİ password: «hunter22»"),
    *("(token «Zq8Lm2Xv7Rt4Kp9W» is kept)", "使用 token «Hb3Nw8Qs5Yd2Fj7C» 连接"),
    *("username 'ada' and password '«lovelace»'", "The password for the zip is «pelican», ok"),
    *("<password>«hunter»</password>", '"password":"«hunter»', "Use «Plum7#kettle» as password"),
    *("DB_PASSWORD_PROD=«Plum7kettle»", "Test login: qa@shop.invalid / «Basket#2291»"),
    *("cmdPassword=«hunter»", "## Client secret\n```\n«Zq8Lm2Xv7Rt4Kp9W»\n```"),
    "| User | Password |\n|---|---|\n| ada | «Buck3t-brigade» |",
    *("Logs in as admin / «Plum7#kettle»", "测试账号：admin/«Plum123456»", "*Pass* - «Plum_77x»"),
    *("The password is «butterfly».", "Recovery code for mail: «1234-5678-9012»"),
    *("SSID Attic, key «plumkettle»", f"https://example.com/?appid=«{'0a1b' * 8}»&q=1"),
    # Plain words and numbers, in prose and after abbreviations.
    *("The password at the cabin is «marmalade» until May", "The door code is «4821»"),
    *("He set the password to «gingersnap» last week", "Unzip it with password «W4lrus»"),
    *("Uses «dragonfly7» as the password", "Password — «teapot»", "Password:\n«teapot»"),
    *("wifi pw is «lantern»", "mdp : «soleil»", "비밀번호를 «sunflower»로", "密码«sunflower9»，好"),
    *("Password: «purple monkey dishwasher»", "The passphrase is «rain on the tin roof», ok"),
    *("passphrase: «cold running gravel moon»", "Password «19870412» opens the PDF"),
    # Pairs, tables and code.
    *("Login: admin / «lantern»", "user bob, pass «lantern»", "Grafana (admin / «Kite#4410»)"),
    "| Card | PIN |\n|---|---|\n| Visa | «4410» |\n| Amex | unknown |",
    *('client.login("bob", "«lantern»")', 'ds.setPassword("«open sesame»");'),
    *('password: str = "«lantern»"', "process.env.DB_PASS || '«lantern»'"),
    *("New password «Kite(44)10x»", "Use «Ki'te#4410» as password"),
    # The name and the value are two fields or two arguments.
    *('- name: DB_PASS\n  value: "«plum»"', '<add key="MailPassword" value="«plum»" />'),
    *('{"name": "PASSWORD", "value": "«plum»"}', "define('DB_PASSWORD', '«a(8s;Lq!x»');"),
    # The end of a value.
    *('password: "«correct horse battery 9»"', "password: «Zq7hun'ter22x»", "pwd=«a1!b2?»."),
    *("password: «$Zq7hunter22x»", "password: «Zq7(hunter22x»", "(password: «(r4ven)Hill9»), ok"),
    *(f"aws_secret_access_key = «/{TAIL}»", r"{\"api_key\": \"«Zq7hunter22xAB»\"}"),
    *(f"AccountName=a;AccountKey=«{TAIL}==»;Suffix=b", "Pwd=«a;1b»;User Id=sa"),
    *("passphrase: «tulip anchor gravel moon»", "App password: «qwer tyui opas dfgh» for mail"),
    *(r'"password": "«say \"hi\" 9»"', f"token=«{TAIL * 200}»"),
    # What only resembles the technical prose below.
    *(f"sessionid=«{TAIL}»", f"session token «{UUID}»", f"API key: «{UUID}»"),
    *("New password: «abc1234»", "Login: `ada` / `«Kite#4410»`", "pw «GPIO1616»"),
    *("password: «p13-search-plan»", "The password was changed to «Inb0x-plum»"),
    # A value that is like no name may stand later in the label's clause.
    *("The API key that Sam sent, «Zq8Lm2Xv7Rt4Kp9WbN3dF5», works", "| ada | «Kite#4410x» |"),
    *("Password changed, the new one is «NoMoreAds71»", "Can log in as ada with «Orchid$254»"),
    # Known formats.
    *(f"토큰은«ghp_{TAIL}»입니다", f"密钥是«sk-{TAIL}»", rf"one\n«ghp_{TAIL}»\ntwo"),
    *(f"https://«{TAIL}»@git.example.com/x.git", "redis://:«p@ss/w0rd»@cache:6379/0"),
    *("Authorization: Basic «YWRhOmxvdmVsYWNl»", "curl -s -u ada:«lovelace» https://example.com"),
    *("mysql -u root -p«lovelace» shop", "sshpass -p '«love lace»' ssh host"),
    f"«{PEM.format('BEGIN')}\nlQdGBFZq7hunter22x\n{PEM.format('END')}» is old",
]


def unmarked(case):
    return case.replace("«", "").replace("»", "")


@pytest.mark.parametrize("case", SECRETS, ids=lambda case: case[:40])
def test_a_secret_goes_whole_and_nothing_else(case):
    assert masked(unmarked(case)) == f"{case.split('«')[0]}[masked]{case.split('»')[1]}"


@pytest.mark.parametrize("placeholder", ["[masked]", "[secret-12]"])
def test_a_replaced_secret_is_no_secret(placeholder):
    texts = [case.split("«")[0] + placeholder + case.split("»")[1] for case in SECRETS]
    assert [text for text in texts if list(secrets_in(text))] == []


@pytest.mark.parametrize(
    "text",
    [
        *("扫描器会查找 api_key= 之类超过20个字符的写法，然后拦截", "password: <your password>"),
        *("PASSWORD=$DB_PASSWORD", "token: {{ secrets.TOKEN }}", "password = getpass()"),
        *("Password: required", "Passwords are hashed with argon2id", "All tests pass: 15/15"),
        *("secret: /run/secrets/db", "api_key=sk-...", "key-value-store-for-the-whole-cache"),
        *("Fixed token refresh in commit 3951948b8b1c03857f91c354", "bypass=always"),
        *("mysql -u root -p shop", "docker run -p 80:80 mongo", "ssh://git@example.com:22/a"),
        *('fields = ["password", "email"]', 'env.get("PASSWORD", "")', "Password reset: monthly"),
        *("The password is monthly.", "The API key works with Llama-70b"),
        *("Enter the password to continue", "The password is never written down"),
        *("The passphrase is stored in the vault", "Login: email/password", "Auth: JWT/OAuth"),
        *("Uses Dashlane as her password manager", "A senha é validada no backend."),
        *("Asks for a username and password first", "Reset the password\nRoom Plum7kettle"),
        # Technical prose: ids of conversations, names, paths, markup and patterns.
        *(f'"originSessionId":"{UUID}"', f"Session: agent:{UUID}", "Session 4 read Zq8Lm2Xv7Rt4K"),
        *("The secret is in [[p13-search-plan]]", "Passwords are done in S3-HU02-T07"),
        *("Secrets: see decision-012", "The password is read from N8N_DB_URL, once"),
        *("Login test (`e2e/p1x/a2b.spec.ts`)", "Keys: `C:/Users/x1/.ssh/`", "PASSWORD to `.env`"),
        *(
            "Login gives member→403",
            "[1Password notes](about_1password.md)",
            "Wire GPIO16 to the pin",
        ),
        *("Checks pass in e79aaef", "The Secretary has Plum7kettle", "The key of GetRowByKey"),
        # Ordinary senses of a label, and values that only stand near one.
        *(
            "The tests pass because `Position2D` starts at zero",
            "PASS: 2048 tests",
            "Pass to Out2d",
        ),
        *(
            "The shadow pass runs after Layer3d",
            "A two-pass blur/sharpen filter",
            "FIRST_PASS=blur",
        ),
        *("Never put API keys in notes. CVE-2031-12345 is patched", "Second pass: Layer3d"),
        *("Password form moved into Widget2D", "Fixed the password (a1b2c3d)", "pin 20240101"),
        *("Token logic is in Zq8Lm2Xv7Rt4Kp9W.md", f"Key for the request id: {UUID}"),
        *(f"Public key: {TAIL}", f"token: 0x{'a1b2' * 10}", "Use the --password option"),
        *("empty password → failure", 'input("Password: ") or "x"', "sk-proj-Zq8Lm2Xv7Rt4..."),
        "| Email | Password | Role |\n|---|---|---|\n| a | `password` | admin |",
        *("Password form needs React@18.2x", "Login fails, see Issue#5123", "Login form/step2"),
        *("sshpass -e scp -P 2222 a b:", "API_KEY = sk-proj-Zq8L...", "Wifi ESP32/ESP8266"),
        *("AWS keys: `AKIA[0-9A-Z]{16}`", "api_key: Optional[str]", "Login: `ssh ada@10.0.0.2`"),
    ],
)
def test_placeholders_and_prose_are_left(text):
    assert masked(text) == text


def test_each_labelled_column_of_a_table_is_read():
    text = masked("| User | Password | PIN |\n|--|--|--|\n| ada | teapot | 4410 |")
    assert text.endswith("| ada | [masked] | [masked] |")


def test_the_benchmark_scores_hold():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "detection.py"))
    cases, is_found = benchmark["cases"], benchmark["is_found"]
    scores = {name: sum(map(is_found, cases(f"secrets-{name}"))) for name in "abcdef"}
    assert scores == {"a": 160, "b": 159, "c": 119, "d": 147, "e": 146, "f": 192}
    assert [case for case in cases("harmless") if secrets_in(case["text"])] == []
    once = [masked(case["text"]) for name in "abcde" for case in cases(f"secrets-{name}")]
    assert list(map(masked, once)) == once


@pytest.mark.parametrize(
    "case",
    [
        *("/c/Users/«ada»/x", "/cygdrive/c/Users/«ada»", "/mnt/c/Users/«ada»/x", "C:/Users/«ada»"),
        *("file:///c%3A/Users/«ada»/x", "file:///C:/Users/«Ada%20Vries»/x", "路径是/home/«ada»/x"),
        *(r"\\wsl$\Ubuntu\home\«ada»", r"\\wsl.localhost\Ubuntu-22.04\home\«ada»\x"),
        *(r"C:\Users\«Ada de Vries»\x", r"C:\\Users\\«ada»\\x", "/Users/«Ada de Vries»/x"),
        *(r"C:\cygwin64\home\«ada»", "?path=%2Fhome%2F«ada»%2Fx", r"\/home\/«ada»\/x"),
        *("~/.claude/projects/-Users-«ada»-code", "projects/C--Users-«ada»-x", "-home-«ada»-x"),
        *("/home/«ada» holds src/x", "https://example.com?email=«ada@example.org»&x=1"),
        *("https://example.com/to/«ada%40example.org»", "mailto:«ada@example.org»"),
        *("~«ada»/bin", r"C:\Documents and Settings\«ada»\x", "/data/home/«ada»/x"),
        *("«ada [at] example [dot] org»", "«ada(at)example.org»", "«ada＠example.org»"),
        *("Recipes<br/>/home/«ada»/x", "<td>/Users/«ada»</td>", "make 2>/home/«ada»/log"),
        *("«o'brien@example.org»", r"«ada\@example.org»"),
    ],
)
def test_personal_data_in_each_spelling(case):
    assert [span for _, *span in personal_data_in(unmarked(case))] == [
        [case.index("«"), case.index("»") - 1]
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("work-from-home-policy", r"src\home\view.ts", "/api/Users/list", "ssh://me@a.example"),
        *("src/data/home/view.ts", "~/notes", "~20/day", "Hosted at example.org"),
    ],
)
def test_other_paths_are_not_personal(text):
    assert list(personal_data_in(text)) == []


def test_a_key_whose_random_part_has_hyphens_is_found():
    text = "Clones with gl" + "pat-4-rrIOlts-6JVr87WaGZ"
    assert [text[start:end] for _, start, end in secrets_in(text)] == [text[12:]]
