"""Synthetic ships' documents in Russian and English, from a seed. Nothing is trained on them."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

WORDS = {
    "ru": {
        "part": "втулка|сальник|манжета|шестерня|пружина|мембрана|золотник|плунжерная пара|вкладыш|муфта|ремень|реле|катушка|"
        "анод|шпилька|распылитель|картридж|термопара|контактор|хомут|ротор|седло клапана|кольцо стопорное|щётка",
        "kind": "бронзовая|нержавеющая|в сборе|усиленная|ремонтный размер|термостойкая|левая|правая|с крепежом|маслостойкая",
        "machine": "ГД|ДГ № 1|ДГ № 2|сепаратора льяльных вод|инсинератора|подруливающего устройства|провизионной установки|"
        "гидрофора|крана № 3|топливоперекачивающего насоса|вентилятора МО|дейдвудного устройства|утилькотла",
        "says": "При обходе отмечен посторонний шум в районе {machine}|Наработка {machine} с последнего ремонта {n} ч|"
        "Зазор увеличен до {x} мм при допустимом {y} мм|Температура на выходе {machine} держится около {m} °C|"
        "Установлена деталь из судового запаса: {part}, чертёж {code}|Сопротивление изоляции {m} МОм|"
        "Давление после пуска упало до {x} бар, сработала сигнализация|Работы перенесены из-за качки до прихода в {port}|"
        "Взята проба, результат ожидаем в порту {port}|Остаток на складе {k} шт., ниже неснижаемого|"
        "Произведена центровка {machine}, излом {y} мм|Принято {n} т бункера, плотность 0,{n}",
        "port": "Мурманск|Находка|Пусан|Циндао|Новороссийск|Стамбул|Сабетта|Калининград",
        "unit": "шт|шт|шт|компл|кг|л|м",
        "place": "ЗИП ГД|Мастерская|Румпельное|Форпик|Электрокладовая|Малярная",
    },
    "en": {
        "part": "bush|gland packing|lip seal|pinion|spring|diaphragm|spool|plunger and barrel|shell|coupling|V-belt|relay|"
        "solenoid coil|zinc anode|stud|atomiser|cartridge|thermocouple|contactor|clamp|rotor|valve seat|circlip|carbon brush",
        "kind": "bronze|stainless|complete|heavy duty|oversize|heat resistant|left hand|right hand|with fasteners|Viton",
        "machine": "M/E|No. 1 A/E|No. 2 A/E|the oily water separator|the incinerator|the bow thruster|the reefer plant|"
        "the hydrophore|No. 3 crane|the F.O. transfer pump|the E/R fan|the stern tube|the economiser",
        "says": "Abnormal noise noticed near {machine} during rounds|{machine} has run {n} hours since overhaul|"
        "Clearance is up to {x} mm against a limit of {y} mm|Outlet temperature of {machine} stays around {m} C|"
        "Fitted from ship's stock: {part}, drawing {code}|Insulation resistance {m} megohm|"
        "Pressure fell to {x} bar after starting and the alarm came on|Job put off until {port} because of heavy rolling|"
        "Sample drawn, result expected at {port}|Only {k} left in stock, below the minimum|"
        "Alignment of {machine} checked, offset {y} mm|Bunkered {n} mt, density 0.{n}",
        "port": "Singapore|Rotterdam|Busan|Fujairah|Santos|Durban|Piraeus|Houston",
        "unit": "pcs|pcs|pcs|set|kg|l|m",
        "place": "M/E spares|Workshop|Steering flat|Forepeak|Electrical store|Paint locker",
    },
}
READINGS = (
    "lat lon heading sog slip rpm load hfoRob mgoRob fwRob lubeRob hfoUsed mgoUsed seaTemp airTemp baro windForce"
)
MIX = {"report": 35, "requisition": 25, "work_completion": 20, "stock_count": 10, "local_item": 5, "equipment": 5}


class Documents:
    def __init__(self, seed):
        self.random, self.now = random.Random(seed), datetime(2026, 3, 1, tzinfo=UTC)
        self.items = [f"{self.random.randrange(10, 99)}-{self.random.randrange(10**5):05}" for _ in range(3000)]
        self.language, self._numbers = "ru", iter(range(self.random.randrange(100, 900), 10**9))

    def word(self, kind):
        return self.random.choice(WORDS[self.language][kind].split("|"))

    def amount(self, most, decimals=1):
        return Decimal(self.random.randrange(1, most * 10**decimals)).scaleb(-decimals)

    def code(self):
        return f"{''.join(self.random.choices('ABCDEHKMPSTVX', k=2))}{self.random.randrange(10**6):06}"

    def part(self):
        return f"{self.word('part')} {self.word('kind')} {self.random.randrange(6, 250)}".capitalize()

    def text(self, most):
        def sentence():
            numbers = {
                "n": self.random.randrange(120, 990),
                "m": self.random.randrange(20, 99),
                "k": self.random.randrange(4),
            }
            words = {kind: self.word(kind) for kind in ("machine", "part", "port")}
            return self.word("says").format(
                **numbers, **words, x=self.amount(4, 2), y=self.amount(1, 2), code=self.code()
            )

        return " ".join(f"{sentence()}." for _ in range(self.random.randint(1, most)))

    def when(self):
        self.now += timedelta(minutes=self.random.randrange(5, 240))
        self.now = (
            self.now.replace(year=2025) if self.now.month > 9 and self.now.year > 2025 else self.now
        )  # never ahead
        return self.now.isoformat().replace("+00:00", "Z")

    def stock_lines(self, count, located=True):
        return [
            {"itemId": item, "quantity": self.random.randrange(1, 40), "unit": self.word("unit")}
            | ({"location": f"{self.word('place')} {self.random.randrange(1, 9)}"} if located else {})
            for item in sorted(self.random.sample(self.items, count))
        ]

    def report(self):
        values = {name: self.amount(400) for name in READINGS.split() if self.random.random() < 0.8}
        return {
            "kind": self.random.choice(["noon", "noon", "arrival", "departure"]),
            "reportedAt": self.when(),
            "text": self.text(8),
            "values": values,
        }

    def requisition(self):
        lines = self.stock_lines(self.random.randint(1, 10), located=False)
        for line in lines[::2]:
            del line["itemId"]
            line |= {"description": self.part(), "partNumber": self.code()}
        equipment, priority = f"EQ-{self.random.randrange(400)}", self.random.choice(["routine"] * 9 + ["urgent"])
        return {
            "lines": lines,
            "equipmentId": equipment,
            "neededBy": self.when()[:10],
            "priority": priority,
            "text": self.text(3),
        }

    def work_completion(self):
        parts = self.stock_lines(self.random.randint(0, 4), located=False)
        return {
            "repairOrderId": f"RO-{self.random.randrange(9000)}",
            "completedAt": self.when(),
            "text": self.text(8),
            "partsUsed": parts,
        }

    def stock_count(self, lines=None):
        return {"countedAt": self.when(), "lines": self.stock_lines(lines or self.random.randint(10, 80))}

    def local_item(self):
        return {"name": self.part(), "unit": self.word("unit"), "partNumber": self.code()}

    equipment = local_item

    def one(self, kind=None):
        kind = kind or self.random.choices(list(MIX), MIX.values())[0]
        self.language = self.random.choice(["ru", "ru", "en"])
        return kind, f"{kind[:3]}-2026-{next(self._numbers):05}", getattr(self, kind)()

    def mixed(self, count):
        return [self.one() for _ in range(count)]

    def recounted(self, body, changes):
        changed = set(self.random.sample(range(len(body["lines"])), changes))
        lines = [
            line | {"quantity": line["quantity"] + self.random.randint(1, 9)} if index in changed else line
            for index, line in enumerate(body["lines"])
        ]
        return {"countedAt": self.when(), "lines": lines}

    def voyage(self, days):
        """Each day's documents: two to six, and once a week a count of 500 lines of which 25 have changed."""
        count = self.stock_count(500)
        for day in range(days):
            documents = [self.one("report"), *self.mixed(self.random.randint(2, 6) - 1)]
            if day % 7 == 0:
                documents.append(("stock_count", "stores", count))
                count = self.recounted(count, 25)
            yield documents
