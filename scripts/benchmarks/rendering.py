"""Native events as each maker's equipment would send them, with the config that reads them back."""

import json
from base64 import urlsafe_b64encode
from datetime import UTC
from io import BytesIO

import fastavro

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Read, Sale
from basketwatch.retail import tags

READ_SCHEMA = {
    "type": "record",
    "name": "Sighting",
    "fields": [
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "tag", "type": "string"},
        {"name": "device", "type": "string"},
        {"name": "port", "type": "int"},
        {"name": "dbm", "type": ["null", "double"]},
    ],
}
READ_MAPPING = {
    "type": "read",
    "time": "at",
    "epc": "tag",
    "reader": "device",
    "antenna": "port",
    "rssi": "dbm",
}


def framed(schema, record, id=1):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, record)
    return b"\0" + id.to_bytes(4) + body.getvalue()


class Rendering:
    """`messages` holds (whether it is in the format, its bytes). Only EPCIS carries receipts."""

    def __init__(self, format, events):
        self._ports = {}
        self._sales = {}
        self._schema = fastavro.parse_schema(READ_SCHEMA)
        render = getattr(self, f"_{format}")
        self.messages = [
            (True, render(event))
            if isinstance(event, Read) or format in ("native", "epcis")
            else (False, encode(event))
            for event in events
        ]
        sites = [
            {"store": store, "zone": zone, "place": place}
            | (
                {"reader": _point(store, port)}
                if format == "epcis"
                else {"reader": f"reader-{store}", "antenna": port}
            )
            for (store, zone, place), port in self._ports.items()
        ]
        self.input = {"format": format} | ({} if format == "native" else {"sites": sites})
        if format in ("json", "avro"):
            self.input["mapping"] = READ_MAPPING
        if format == "epcis":
            self.input["extensions"] = {"rssi": "example:rssi", "price": "example:price"}

    def _port(self, store, zone, place):
        return self._ports.setdefault((store, zone, place), len(self._ports) + 1)

    def _native(self, event):
        return encode(event)

    def _impinj(self, read):
        tag = {
            "epc": urlsafe_b64encode(bytes.fromhex(read.epc)).decode(),
            "antennaPort": self._port(read.store, read.zone, read.place),
            "peakRssiCdbm": round(read.rssi * 100),
            "frequency": 921625,
            "transmitPowerCdbm": 3000,
        }
        event = {
            "timestamp": f"{read.time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z",
            "hostname": f"reader-{read.store}",
            "eventType": "tagInventory",
            "tagInventoryEvent": tag,
        }
        return _compact(event)

    def _zebra(self, read):
        data = {
            "antenna": self._port(read.store, read.zone, read.place),
            "eventNum": 1,
            "format": "epc",
            "hostName": f"reader-{read.store}",
            "idHex": read.epc.lower(),
            "peakRssi": read.rssi,
        }
        time = f"{read.time:%Y-%m-%dT%H:%M:%S.%f%z}"
        return _compact({"data": data, "timestamp": time, "type": "CUSTOM"})

    def _json(self, read):
        return _compact(self._record(read) | {"at": read.time.isoformat()})

    def _avro(self, read):
        return framed(self._schema, self._record(read))

    def _record(self, read):
        port, device = self._port(read.store, read.zone, read.place), f"reader-{read.store}"
        return {"at": read.time, "tag": read.epc, "device": device, "port": port, "dbm": read.rssi}

    def _epcis(self, event):
        """A receipt is a document with an event for each line, and a void declares each wrong."""
        if isinstance(event, Read):
            seen = {"epcList": [_digital_link(event.epc)], "example:rssi": event.rssi}
            return _compact(self._object_event(event, event.zone, event.place) | seen)
        if isinstance(event, Sale):
            listed = [self._sold(event, number) for number in range(len(event.lines))]
            self._sales[event.store, event.id] = listed
        else:
            wrong = {"declarationTime": event.time.isoformat(), "reason": "did_not_occur"}
            sold = self._sales[event.store, event.id]
            listed = [one | {"errorDeclaration": wrong} for one in sold]
        return _compact({"type": "EPCISDocument", "epcisBody": {"eventList": listed}})

    def _sold(self, sale, number):
        line = sale.lines[number]
        sold = self._object_event(sale, "register", "till") | {
            "eventID": f"https://example.com/{sale.store}/{sale.id}/{number}",
            "bizStep": "retail_selling",
            "disposition": "retail_sold",
            "bizTransactionList": [
                {"type": "inv", "bizTransaction": f"urn:epcglobal:cbv:bt:0614141000005:{sale.id}"}
            ],
            "example:price": str(line.amount / line.quantity),
        }
        if line.quantity < 0:
            sold.update(bizStep="receiving", disposition="returned", action="ADD")
        if line.epc:
            return sold | {"epcList": [_digital_link(line.epc)]}
        return sold | {"quantityList": [{"epcClass": line.item, "quantity": int(line.quantity)}]}

    def _object_event(self, event, zone, place):
        return {
            "type": "ObjectEvent",
            "eventTime": event.time.isoformat(),
            "eventTimeZoneOffset": "+00:00",
            "action": "OBSERVE",
            "readPoint": {"id": _point(event.store, self._port(event.store, zone, place))},
        }


def shopify_order(sale, model):
    """A sale as an order that has all the other fields of `model`."""
    lines = [
        model["line_items"][0]
        | {"sku": one.item, "quantity": int(one.quantity), "price": str(one.amount / one.quantity)}
        for one in sale.lines
    ]
    time = sale.time.isoformat()
    order = {"id": sale.id, "location_id": sale.store, "created_at": time, "updated_at": time}
    customer = model["customer"] | {"id": sale.customer}
    return _compact(model | order | {"customer": customer, "line_items": lines})


def _point(store, port):
    return f"https://example.com/{store}/{port}"


def _digital_link(epc):
    identity = tags.identity(epc)
    return f"https://id.gs1.org/01/{identity[4:18]}/21/{identity[22:]}"


def _compact(message):
    return json.dumps(message, separators=(",", ":")).encode()
