"""A greenhouse keeper that needs a person for each of its chores. It uses no model, and changes only its own state."""

import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from pydantic import BaseModel, Field

Chore = Literal["label_tray", "water_bed", "order_seeds", "open_vents", "read_sensor"]


class Settings(BaseModel):
    """The assistant's context. The console's Settings tab builds its form from this schema."""

    supplier: str = Field(default="Hedgerow Seeds", min_length=1, description="Who seeds are ordered from.")
    packets_per_order: int = Field(default=12, ge=1, le=100, description="How many packets an order proposes.")
    temperature_unit: Literal["celsius", "fahrenheit"] = Field(default="celsius", description="For sensor readings.")


class State(TypedDict):
    """One thread does one chore. The diary has a line for each thing that was done."""

    chore: Chore
    diary: Annotated[list[str], operator.add]


class Update(TypedDict):
    """The lines that a node adds to the diary."""

    diary: list[str]


class Watering(BaseModel):
    """The answer to the typed question."""

    litres: int = Field(ge=1, le=50, description="How much water the bed gets.")
    add_feed: bool = Field(default=False, description="Whether to mix in liquid feed.")


# The threads on which the sensor has already failed once.
woken_sensors: set[str] = set()


def label_tray(state: State) -> Update:
    """Asks a plain question, which takes any answer."""
    label = interrupt("Tray 7 has lost its label. What is growing in it?")

    return {"diary": [f"Labelled tray 7 as {label}"]}


def water_bed(state: State) -> Update:
    """Asks a typed question, for which the console shows a form."""
    watering = interrupt("The tomato bed is dry. How should it be watered?", response_schema=Watering)

    liquid = "water with feed" if watering.add_feed else "water"
    return {"diary": [f"Gave the tomato bed {watering.litres} litres of {liquid}"]}


def order_seeds(state: State, runtime: Runtime[Settings]) -> Update:
    """Asks for a tool call to be approved, in the format of LangChain's human-in-the-loop middleware."""
    settings = runtime.context or Settings()
    order = {"variety": "basil", "packets": settings.packets_per_order}
    request = {"name": "order_seeds", "args": order, "description": f"Order from **{settings.supplier}**."}
    review = {"action_name": "order_seeds", "allowed_decisions": ["approve", "edit", "reject"]}

    answer = interrupt({"action_requests": [request], "review_configs": [review]})

    decision = answer["decisions"][0]
    if decision["type"] == "reject":
        return {"diary": [f"Ordered nothing: {decision.get('message', 'no reason given')}"]}
    if decision["type"] == "edit":
        order = decision["edited_action"]["args"]
    return {"diary": [f"Ordered {order['packets']} packets of {order['variety']}"]}


def open_vents(state: State) -> Update:
    """Asks nothing. The graph is compiled with a breakpoint before this node."""
    return {"diary": ["Opened the roof vents"]}


def read_sensor(state: State, runtime: Runtime[Settings]) -> Update:
    """Fails the first time on each thread, and works when it is retried."""
    thread_id = str(runtime.execution_info and runtime.execution_info.thread_id)
    if thread_id not in woken_sensors:
        woken_sensors.add(thread_id)
        raise RuntimeError("The soil sensor was asleep. Retry to read it")

    settings = runtime.context or Settings()
    reading = "18 °C" if settings.temperature_unit == "celsius" else "64 °F"
    return {"diary": [f"The soil is at {reading}"]}


def choose_chore(state: State) -> Chore:
    """Each chore is the name of its node."""
    return state["chore"]


builder = StateGraph(State, context_schema=Settings)
builder.add_node(label_tray)
builder.add_node(water_bed)
builder.add_node(order_seeds)
builder.add_node(open_vents)
builder.add_node(read_sensor)
builder.add_conditional_edges(START, choose_chore)

graph = builder.compile(interrupt_before=["open_vents"])
