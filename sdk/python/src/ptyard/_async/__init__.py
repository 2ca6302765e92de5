"""The client. It is written once, for asyncio; the blocking one is generated from that, but for `runtime`."""
