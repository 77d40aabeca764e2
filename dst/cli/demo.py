"""`dst demo`."""

from argparse import ArgumentParser

import dst
from dst.cli.live import print_state

_CONVERSATION = (
    ("", "Hello! Can I order a pizza with olives?"),
    ("What size?", "A large one, please."),
    ("Where shall we deliver it?", "To 12 Baker Street."),
    ("Shall I book it?", "Sorry, I meant medium."),
    ("That is booked. Anything else?", "I also need a taxi to the same address for two people."),
)


def run(command: str, args: list[str]) -> None:
    """Train on the synthetic corpus, test, and print a tracked conversation."""
    parser = ArgumentParser(
        prog="dst demo", description="Train, test and track on a small synthetic corpus. Other arguments go to dst fit."
    )
    _, overrides = parser.parse_known_args(args)
    from dst.cli import lightning

    folder = lightning.run("fit", ["--config", "demo.yaml", *overrides])
    best = str(folder / "best.ckpt")
    print("\nThe corpus is synthetic: these figures show that the pipeline works, not how good a tracker is.")
    lightning.run("test", ["--ckpt_path", best, "--trainer.default_root_dir", str(folder)])
    print("\nA conversation in the synthetic corpus's style, tracked by the model just trained:")
    conversation = dst.Tracker.load(best).conversation()
    for system, user in _CONVERSATION:
        print(f"\nsystem: {system}" * bool(system) + f"\nuser:   {user}")
        print_state(conversation.update(user, system))
