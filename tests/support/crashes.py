"""Killing a server at random moments while a crowd is answering."""

import asyncio
import itertools
import random

from rightreason.study.load import load_study
from support.survey.client import Client, passing_labels


async def crash_under_load(server, kills, crowd=12, seed=0):
    """Keep `crowd` people answering flat out through every kill. Returns all who took part."""
    choose, chance = passing_labels(load_study(server.folder)), random.Random(seed)
    clients, seeds, crashing = [], itertools.count(), True

    async def take_turns():
        while crashing:
            clients.append(client := Client(server.url, choose=choose, seed=next(seeds)))
            client.heard = None
            await client.finish()

    def accepted():
        return sum(len(client.ledger) for client in clients)

    async with asyncio.TaskGroup() as people:
        for _ in range(crowd):
            people.create_task(take_turns())
        for _ in range(kills):
            enough = accepted() + chance.randint(1, 3 * crowd)
            while accepted() < enough:
                await asyncio.sleep(0.005)
            await asyncio.sleep(chance.uniform(0, 0.05))
            server.kill()
            await asyncio.to_thread(server.start)
        crashing = False
    return clients
