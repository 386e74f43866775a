/* work.h - adds up the work that a program declares, by unit and region. */
#pragma once

void pw_add_work(const char *unit, double amount);
