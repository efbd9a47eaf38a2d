"""Simulated stores through the whole engine in each format, beside the same events in native JSON.

A ratio is the format's share of the native rate. The answer is the net transactions.
"""

import json
import tomllib
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Transaction
from basketwatch.events.formats.decoding import decoder
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Read, Sale
from basketwatch.files.sources import Source
from basketwatch.kafka.registry import schema_source
from basketwatch.settings import convert_value
from basketwatch.simulator.chain import Chain
from benchmarks.harness import Case
from benchmarks.rendering import READ_SCHEMA, Rendering, shopify_order

SEED = 11
SHOPIFY = Path(__file__).parents[2] / "config" / "shopify.toml"


def cases(options):
    stores = 2 if options.quick else 12
    for format in ("impinj", "zebra", "epcis", "json"):
        ours, native = (partial(reads_in_files, one, stores) for one in (format, "native"))
        yield Case(f"replay {format}", ours, {"native": native}, "Formats")
    ours, native = (partial(reads_in_messages, one, stores) for one in ("avro", "native"))
    yield Case("messages avro", ours, {"native": native}, "Formats")
    sample = options.data / "pos-api" / "shopify-order.json"
    ours, native = (partial(orders_in_files, one, stores) for one in (sample, None))
    yield Case("replay shopify", ours, {"native": native}, "Formats")


def day_of(stores):
    """No reader's format names a read's item, so the native reads do not either."""
    events = list(Chain(SEED, stores).events(1))
    for event in events:
        if isinstance(event, Read):
            event.item = None
    return events


def reads_in_files(format, stores, stopwatch):
    rendering = Rendering(format, day_of(stores))
    own = [message for is_own, message in rendering.messages if is_own]
    others = [message for is_own, message in rendering.messages if not is_own]
    return replayed(own, rendering.input, others, stores, stopwatch)


def orders_in_files(sample, stores, stopwatch):
    """A week of receipts and no reads. Each order is as long as Shopify's own example."""
    chain = Chain(SEED, stores, reads=False)
    sales = [e for e in chain.events(7) if isinstance(e, Sale) and e.lines[0].quantity > 0]
    if sample is None:
        return replayed(list(map(encode, sales)), {}, [], stores, stopwatch)
    model = json.loads(sample.read_bytes())["order"]
    orders = [shopify_order(sale, model) for sale in sales]
    [input] = tomllib.loads(SHOPIFY.read_text())["inputs"]
    return replayed(orders, input, [], stores, stopwatch)


def replayed(own, input, others, stores, stopwatch):
    with TemporaryDirectory() as name:
        folder, sources = Path(name), []
        catalog, products = folder / "catalog.csv", Chain(SEED, stores).master.products.items()
        rows = [f"{one.sku},{code}\n" for code, one in products if code != one.sku]
        catalog.write_text("sku,barcode\n" + "".join(rows))
        config = config_of(input | {"files": "own.jsonl"}, master={"catalog": str(catalog)})
        for file, messages in {"own.jsonl": own, "others.jsonl": others}.items():
            if messages:
                (folder / file).write_bytes(b"\n".join(messages))
                sources.append(Source(file, folder / file))
        work = partial(replay, sources, folder / "out", config, lambda _: None, lambda _: None)
        work()  # Kernels are loaded, or compiled, on their first call.
        stopwatch.best(work)
        stopwatch.note = f"{(len(own) + len(others)) / stopwatch.seconds:,.0f} messages a second"
        lines = sorted((folder / "out" / "transactions.jsonl").read_bytes().splitlines())
    return len(lines), sha256(b"".join(lines)).hexdigest()


def reads_in_messages(format, stores, stopwatch):
    """Avro is for topics alone, so this decodes one message at a time as the daemon does."""
    rendering, master = Rendering(format, day_of(stores)), Chain(SEED, stores).master
    with TemporaryDirectory() as folder:
        schema = Path(folder, "read.avsc")
        schema.write_text(json.dumps(READ_SCHEMA))
        files = {"schemas": {1: str(schema)}} if format == "avro" else {}
        config = config_of(rendering.input | files)
        fetch = schema_source(config.inputs[0])

    def work():
        engine = Engine(config, master)
        zone = engine.classifier.timezone
        native, own = decoder(Config().inputs[0], zone), decoder(config.inputs[0], zone, fetch)
        decoders = native.decode, own.decode
        engine.feed(e for is_own, message in rendering.messages for e in decoders[is_own](message))
        engine.finish()
        return engine.take()

    work()
    output = stopwatch.best(work)
    stopwatch.note = f"{len(rendering.messages) / stopwatch.seconds:,.0f} messages a second"
    return sha256(encode([one for one in output if isinstance(one, Transaction)])).hexdigest()


def config_of(input, **tables):
    tables["inputs"] = [input]
    return msgspec.convert(tables, Config, strict=False, dec_hook=convert_value)
