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

static void send(char letter)
{
    while (!(UCSR0A & _BV(UDRE0))) {}
    UDR0 = letter;
}

int main(void)
{
    UCSR0B = _BV(TXEN0);
    %s
    cli();
    sleep_mode();
}
"""
ANSWERING = r"""
    static const uint8_t rows[] PROGMEM = {%s};
    model_value_t x[COLUMNS];
    record_t record;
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
"""


def simulated(folder, source, statements, chip="atmega328p"):
    """What `statements` send over the serial line, among the simulator's own remarks."""
    (folder / "avr.c").write_text(source + MAIN % statements)
    compiler = need_program("avr-gcc", "gcc-avr avr-libc")
    subprocess.run(
        [compiler, f"-mmcu={chip}", "-Os", "avr.c", "-o", "avr.elf"], cwd=folder, check=True
    )
    command = [need_program("simavr", "simavr"), "-m", chip, "-f", "16000000", "avr.elf"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=100).stderr


def run_on_avr(job):
    """A runner like those of `verify`, for a job whose scratch folder holds the header."""
    exchange = Exchange(job)
    source = render("drivers/c-fixed/answer.c.j2", **driver_view(job), **exchange.view).decode()
    sent = simulated(job.scratch, source, ANSWERING % ",".join(map(str, exchange.rows.tobytes())))
    digits = np.frombuffer(b"".join(re.findall(b"[A-P]{16}", sent)), np.uint8) - ord("A")
    records = (digits[::2] << 4 | digits[1::2]).tobytes()
    return exchange.answers(np.frombuffer(records, exchange.record))
