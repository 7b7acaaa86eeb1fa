"""Runs a header on an ATmega328P in simavr, where `int` has 16 bits and flash is not RAM."""

import re
import subprocess

import numpy as np

from rulec.render import render
from rulec.runners.c import driver_view
from rulec.runners.c_fixed import Exchange
from tests.support import need_program

CHIP = ["-mmcu=atmega328p", "-Os"]
MAIN = r"""
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>

static const uint8_t rows[] PROGMEM = {%s};

static void send(char letter)
{
    while (!(UCSR0A & _BV(UDRE0))) {}
    UDR0 = letter;
}

int main(void)
{
    model_value_t x[COLUMNS];
    record_t record;
    UCSR0B = _BV(TXEN0);
    for (size_t at = 0; at < sizeof rows; at += sizeof x) {
        memcpy_P(x, rows + at, sizeof x);
        memset(&record, 0, sizeof record);
        answer(x, &record);
        for (size_t i = 0; i < sizeof record; i++) {
            send('A' + (((uint8_t *)&record)[i] >> 4));
            send('A' + (((uint8_t *)&record)[i] & 15));
            if (i %% 8 == 7) send('\n');
        }
    }
    cli();
    sleep_mode();
}
"""


def run_on_avr(job):
    """A runner, like those of `verify`."""
    compiler, simulator = (
        need_program("avr-gcc", "gcc-avr avr-libc"),
        need_program("simavr", "simavr"),
    )
    exchange = Exchange(job)
    answer = render("drivers/c-fixed/answer.c.j2", **driver_view(job), **exchange.view).decode()
    rows = ",".join(map(str, exchange.rows.tobytes()))
    (job.scratch / "avr.c").write_text(answer + MAIN % rows)
    command = [compiler, *CHIP, "-std=gnu99", "-iquote", job.folder, "avr.c", "-o", "avr.elf"]
    subprocess.run(command, cwd=job.scratch, check=True)
    command = [simulator, "-m", "atmega328p", "-f", "16000000", "avr.elf"]
    done = subprocess.run(command, cwd=job.scratch, capture_output=True, check=True, timeout=300)
    digits = np.frombuffer(b"".join(re.findall(b"[A-P]{16}", done.stderr)), np.uint8) - ord("A")
    return exchange.answers(
        np.frombuffer((digits[::2] << 4 | digits[1::2]).tobytes(), exchange.record)
    )
