#include <stdio.h>

#include "build/c-fixed/pump.h"

int main(void)
{
    pump_value_t x[PUMP_FEATURE_COUNT];
    x[PUMP_FEATURE_TEMPERATURE_C] = 684;  /* 68.4 degrees */
    x[PUMP_FEATURE_VIBRATION_MM_S] = 512; /* 5.12 mm/s */
    x[PUMP_FEATURE_CURRENT_A] = 690;      /* 6.90 A */
    x[PUMP_FEATURE_PRESSURE_KPA] = PUMP_MISSING;

    puts(pump_predict(x) == PUMP_CLASS_BEARING ? "replace the bearing" : "the bearing is fine");
    return 0;
}
