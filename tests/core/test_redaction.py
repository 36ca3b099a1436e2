"""Keys are made here at run time, so that no scanner finds one in the project."""

import json
import random
import string
import uuid

import pytest

from rolecall.core.redaction import MARK, redact, redact_data

RNG = random.Random(0)


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(RNG.choices(letters, k=length - 1)) + "7"


URL_SAFE = string.ascii_letters + string.digits + "-_"
KEYS = {
    "openai": "sk-" + "proj-" + noise(156, URL_SAFE),
    "openai, older": "sk-" + noise(48),
    "anthropic": "sk-" + "ant-api03-" + noise(95, URL_SAFE),
    "google": "AI" + "za" + noise(35, URL_SAFE),
    "google oauth": "ya29" + "." + noise(120, URL_SAFE),
    "aws": "AK" + "IA" + noise(16, string.ascii_uppercase),
    "github": "gh" + "p_" + noise(36),
    "github, fine-grained": "github_" + f"pat_{noise(22)}_{noise(59)}",
    "slack": "xo" + f"xb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    "stripe": "sk_" + "live_" + noise(99),
    "stripe, test": "rk_" + "test_" + noise(99),
    "hugging face": "hf" + "_" + noise(34),
    "jwt": "ey" + f"J{noise(30)}.eyJ{noise(50)}.{noise(43, URL_SAFE)}",
    "private key": "-----BEGIN RSA "
    + f"PRIVATE KEY-----\n{noise(64)}\n{noise(8)}\n-----END RSA PRIVATE KEY-----",
    "private key, cut short": "-----BEGIN " + f"PRIVATE KEY-----\n{noise(64)}\n{noise(64)}",
}


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("form", ["{}", "KEY={} ok", "line\n{}\nend", "('{}')", "密钥{}。"])
def test_a_key_goes_whole_and_nothing_else_does(name, form):
    assert redact(form.format(KEYS[name])) == (form.format(MARK), 1)
    assert redact(json.dumps(form.format(KEYS[name]))) == (json.dumps(form.format(MARK)), 1)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("curl -H 'Authorization: Bearer {}' x", noise(32)),
        ('{{"Authorization": "Basic {}"}}', noise(22) + "=="),
        ("postgres://app:{}@db:5432/shop", "hun!t@er2"),
        ("redis://:{}@cache", "hunter2"),
        ("AWS_SECRET_ACCESS_KEY={}", noise(20) + "/+" + noise(18)),
        ('"SecretAccessKey": "{}"', noise(40)),
        ("x-api-key: {}", noise(32, string.hexdigits)),
        ("NOTION_TOKEN={}", noise(32)),
        ('jwt_secret = "{}"', noise(32)),
        ('login(user="ann", password="{}")', "open sesame"),
        ("{{'newPassword': '{}', 'n': 1}}", 'a"b'),
        (r'{{"code": "login(passwd=\"{}\")"}}', "sesame"),
        ('{{"password": "{}"}}', r"se\"same"),
        ("ssh-add --passphrase '{}'", "sesame"),
        ("PGPASSWORD={} psql", "sesame"),
        ("Server=db;Pwd={};Port=1", "sesame"),
        ("mysql --password {} shop", "hunter2"),
        ("user: ann\npassword: {}\n", "hunter2!"),
        ("https://x.org/in?password={}&next=1", "hunter2"),
    ],
)
def test_a_secret_is_known_by_what_stands_beside_it(form, secret):
    assert redact(form.format(secret)) == (form.format(MARK), 1)
    assert redact(form.format(MARK)).credentials == 0


@pytest.mark.parametrize(
    "text",
    [
        str(uuid.UUID(int=RNG.getrandbits(128))),
        f"commit {noise(40, '0123456789abcdef')} sha256:{noise(64, '0123456789abcdef')}",
        f"call_{noise(24)} toolu_01{noise(22)} chatcmpl-{noise(29)} pk_live_{noise(24)}",
        f"task-{noise(40)} risk-proj-{noise(30)} sk-learn-is-a-library-for-machine-learning",
        "the bearer of responsibilities; Authorization: Bearer YOUR_API_KEY or Bearer $TOKEN",
        "http://localhost:8080/a@b https://x.org:443?to=a@b.org ssh://git@host:22",
        'api_key=os.environ["OPENAI_API_KEY"] max_tokens=4096 postgres://app:${PASSWORD}@db',
        'a = input("Password: "); b = "x"; print("password: " + a + "!", "password", "name")',
        "def f(password: str): g(password=password, pwd=args.pw2, passwd=sha256(a))",
        'Password: required. PWD=/home/a1 PASSWORD=$DB_PASS password="" password="<yours>"',
        f'Click "Forgot password" or "Help". next_page_token={noise(32)}',
        '{"password": "string"}',
    ],
)
def test_ids_hashes_and_placeholders_stay(text):
    assert redact(text) == (text, 0)


def test_a_field_named_password_marks_even_a_plain_word():
    assert redact_data({"password": "sesame", "a": 'b"'}) == {"password": MARK, "a": 'b"'}


def test_data_keeps_its_shape():
    data = {"api_key": noise(32), "n": [1, {"note": f"use {KEYS['github']}"}]}
    assert redact_data(data) == {"api_key": MARK, "n": [1, {"note": f"use {MARK}"}]}
