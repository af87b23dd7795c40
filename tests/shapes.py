"""Made-up memories in the four shapes that the largest real ones have. They are seeded.

Each entity is about one of a few subjects, which `SUBJECT_OF` records for judging topics.
"""

import itertools
import random
from functools import cache

from support import entity, graph, relation

SUBJECTS = {
    "Billing": "invoice payment refund charge currency ledger receipt tax",
    "Login": "password session token cookie signup lockout identity consent",
    "Search": "index query ranking facet synonym crawler snippet suggestion",
    "Email": "template bounce inbox digest sender newsletter unsubscribe attachment",
    "Deploy": "container pipeline rollback canary cluster image release secret",
    "Reports": "chart dashboard export metric forecast pivot spreadsheet widget",
    "Shipping": "parcel courier label customs warehouse tracking pallet route",
    "Mobile": "screen gesture offline push tablet battery camera keyboard",
}
KOREAN = {
    "주문": "장바구니 주문서 취소 반품 수량 할인 쿠폰 영수증",
    "결제": "카드 승인 환불 정산 수수료 계좌 할부 청구",
    "회원": "가입 로그인 비밀번호 탈퇴 등급 인증 약관 프로필",
    "배송": "택배 송장 창고 출고 주소 도착 포장 기사",
    "알림": "문자 메일 푸시 수신 발송 예약 차단 템플릿",
    "검색": "색인 순위 필터 자동완성 동의어 추천 정렬 키워드",
}
SUBJECT_OF = {}

_WORK = [
    "Implementation",
    "Investigation",
    "Refactoring",
    "Migration",
    "Decision",
    "Incident",
    "Review",
    "Testing",
]
_SENTENCES = [
    "Fixed a race between the {0} and the {1} when both are updated at once",
    "The {0} must be validated before any {1} is stored",
    "Decided to keep the {0} separate from the {1}, because they change at different rates",
    "Added tests for an empty {0} and for a very large {1}",
    "Performance: handling one {0} takes {n} ms, mostly spent on the {1}",
    "TODO: remove the old {0} once every {1} has been migrated",
    "Steps to reproduce:\n1. Create a {0}\n2. Change its {1}\n3. Wait {n} seconds",
    "Notes are in /Users/sam/work/shop/docs/{0}-{1}.md",
]


def _observations(rng, subject, number):
    words = SUBJECTS[subject].split()
    made = (
        rng.choice(_SENTENCES).format(*rng.sample(words, 2), n=rng.randint(2, 900))
        for _ in range(number)
    )
    return list(dict.fromkeys(made))


def _spread(rng, total, size):
    """Uneven parts that add up to `total`."""
    picks = rng.choices(range(size), [rng.paretovariate(2) for _ in range(size)], k=total - size)
    return [1 + picks.count(index) for index in range(size)]


def _links(rng, names, number, kinds, local=0.85):
    """Mostly within a subject, and more often to names that have relations already."""
    pool, found = list(names[: len(names) // 6]), {}
    while len(found) < number:
        source = rng.choice(names)
        near = [name for name in pool if SUBJECT_OF[name] == SUBJECT_OF[source]]
        target = rng.choice(near if near and rng.random() < local else pool)
        if source != target:
            found[source, target] = relation(source, rng.choice(kinds), target)
            pool += [target, source] if rng.random() < 0.5 else [target]
    return list(found.values())


@cache
def work_diary():
    rng, names = random.Random(1), {}
    while len(names) < 125:
        subject = rng.choice(list(SUBJECTS))
        first, second = (word.title() for word in rng.sample(SUBJECTS[subject].split(), 2))
        part = rng.choice(["Policy", "Handler", "Queue"])
        names[f"{subject}{first}{second}{part}_{rng.choice(_WORK)}"] = subject
    SUBJECT_OF.update(names)
    types = [
        f"{a}_{b}"
        for a in ("code", "design", "bug", "task", "team")
        for b in ("note", "log", "plan", "fix", "item")
    ]
    entities = [
        entity(
            name,
            types[index] if index < 25 else rng.choice(types[:9]),
            *_observations(rng, subject, number),
            *["Author: Sam"] * (index < 49),
        )
        for index, ((name, subject), number) in enumerate(
            zip(names.items(), _spread(rng, 1260, 125), strict=True)
        )
    ]
    kinds = ["implements", "follows_up", "depends_on", "documents"]
    links = _links(rng, list(names)[:85], 74, kinds, local=0.97)
    links += [
        relation(name, "mentions", f"{name.split('_')[0]}_Specification")
        for name in list(names)[30:45]
    ]
    return graph(*entities, *links)


@cache
def code_map():
    rng, names = random.Random(2), {}
    while len(names) < 153:
        subject = rng.choice(list(SUBJECTS))
        word, part = (
            rng.choice(SUBJECTS[subject].split()),
            rng.choice(["service", "model", "view", "store"]),
        )
        as_path = f"src/{subject.lower()}/{part}s/{word}_{part}.py"
        names[as_path if len(names) % 12 < 5 else word.title() + part.title()] = subject
    SUBJECT_OF.update(names)
    types = ["file", "class", "function", "module", *(f"kind_{n}" for n in range(27))]
    entities = [
        entity(
            name,
            types[index] if index < 31 else "file" if "/" in name else rng.choice(types[1:4]),
            *_observations(rng, subject, 1 + (index < 8)),
        )
        for index, (name, subject) in enumerate(names.items())
    ]
    return graph(*entities, *_links(rng, list(names), 210, ["imports", "calls", "defines"], 0.8))


@cache
def namespaced_korean():
    rng, entities = random.Random(3), []
    for index in range(134):
        subject = rng.choice(list(KOREAN))
        words, kind = (
            KOREAN[subject].split(),
            "Rule" if index >= 100 else rng.choice(["Service", "Table", "Api"]),
        )
        project = rng.choice(["shop-app"] * 6 + ["shop_app", "ShopApp"])
        name = f"{project}::{kind}::{subject}{rng.choice(words)}"
        SUBJECT_OF[name] = subject
        texts = [
            f"{a} 처리 전에 반드시 {b} 상태를 확인한다"
            for a, b in (rng.sample(words, 2) for _ in range(3))
        ]
        entities.append(entity(name, kind, *dict.fromkeys(texts)))
    linked = list(dict.fromkeys(e["name"] for e in entities[:100]))
    return graph(*entities, *_links(rng, linked, 94, ["사용", "호출", "저장"]))


@cache
def renamed_project():
    rng = random.Random(4)
    names = {
        f"{prefix}{subject} Service": subject
        for subject in list(SUBJECTS)[:4]
        for prefix in ("Acme ", "")
    }
    for subject, place in itertools.islice(zip(itertools.cycle(SUBJECTS), itertools.count()), 62):
        names[f"{SUBJECTS[subject].split()[place // 8].title()} {rng.choice(_WORK).lower()}"] = (
            subject
        )
    SUBJECT_OF.update(names)
    entities = [
        entity(
            name,
            "service" if "Service" in name else name.split()[1],
            *_observations(rng, subject, number),
        )
        for (name, subject), number in zip(names.items(), _spread(rng, 262, 70), strict=True)
    ]
    entities[3]["observations"].append("Test account: username=user, password=password")
    return graph(*entities, *_links(rng, list(names)[:52], 48, ["part_of", "uses", "affects"]))


SHAPES = {
    shape.__name__: shape for shape in (work_diary, code_map, namespaced_korean, renamed_project)
}
