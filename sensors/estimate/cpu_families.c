#include "sensors/estimate/cpu_families.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Curves and spreads are derived from SPECpower_ssj2008 results, published by SPEC (www.spec.org).
 * Cores and ratings are Intel's, AMD's and Ampere's specifications. */
/* clang-format off */
static const struct pw_cpu_family families[] = {
    {"Sandy Bridge", "Xeon", "E5-????", "6-45",
     {0.15, 0.25, 0.43, 0.88}, {0.18, 0.50}, {8, 101, 0.22},
     ""},
    {"Ivy Bridge", "Xeon", "E[57]-????v2", "6-62",
     {0.15, 0.28, 0.46, 0.90}, {0.19, 0.35}, {12, 113, 0.30},
     "E5-2695v2:12:115 E5-2697v2:12:130"},
    {"Haswell", "Xeon", "E[57]-????v3", "6-63",
     {0.10, 0.23, 0.42, 0.78}, {0.19, 0.35}, {14, 125, 0.25},
     "E5-2648v3:12:75 E5-2658v3:12:105 E5-2670v3:12:120 E5-2680v3:12:120 E5-2683v3:14:120 "
     "E5-2690v3:12:135 E5-2695v3:14:120 E5-2697v3:14:145 E5-2698v3:16:135 E5-2699v3:18:145"},
    {"Broadwell", "Xeon", "E[57]-????v4", "6-79",
     {0.10, 0.26, 0.48, 0.89}, {0.19, 0.35}, {16, 124, 0.10},
     "E5-2628v4:12:75 E5-2648v4:14:75 E5-2650v4:12:105 E5-2658v4:14:105 E5-2660v4:14:105 "
     "E5-2680v4:14:120 E5-2683v4:16:120 E5-2687v4:12:160 E5-2690v4:14:135 E5-2695v4:18:120 "
     "E5-2697v4:18:145 E5-2698v4:20:135 E5-2699v4:22:145"},
    {"Skylake", "Xeon", "[3-8]1??", "",
     {0.10, 0.27, 0.45, 0.95}, {0.10, 0.18}, {24, 161, 0.46},
     "3120:57:300 5110:60:225 5120:60:245 6138:20:125 6138P:20:195 6148:20:150 6152:22:140 "
     "7120:61:300 8160:24:150 8164:26:150 8168:24:205 8170:26:165 8176:28:165 8180:28:205"},
    {"Cascade Lake", "Xeon", "[3-9]2??", "6-85",
     {0.14, 0.28, 0.44, 0.90}, {0.15, 0.19}, {26, 160, 0.41},
     "5218:20:125 5220:24:150 6209:20:125 6210:20:150 6212:24:165 6222:20:115 6230:20:125 "
     "6230R:26:150 6238:22:140 6238R:28:165 6240:24:165 6242:20:205 6248:20:150 6248R:24:205 "
     "6252:24:150 6258:28:205 6262:24:135 7210:64:215 7230:64:215 7235:64:250 7250:68:215 "
     "7285:68:250 7290:72:245 7295:72:320 8260:24:165 8268:24:205 8270:26:205 8276:28:165 "
     "8280:28:205 9221:32:250 9222:32:250 9242:48:350 9282:56:400"},
    {"Ice Lake", "Xeon", "[4-8]3??", "6-106",
     {0.23, 0.34, 0.52, 0.96}, {0.22, 0.34}, {28, 195, 0.57},
     "4316:20:150 5318:24:150 5320:26:185 5320H:20:150 5320T:20:150 6312:24:185 6314:32:205 "
     "6330:28:205 6330H:24:150 6330N:28:165 6336:24:185 6338:32:205 6338T:24:165 6342:24:230 "
     "6348:28:235 6348H:24:165 8351:36:225 8352:32:185 8352V:36:195 8358:32:250 8360:24:225 "
     "8360Y:36:250 8362:32:265 8368:38:270 8376:28:205 8380:40:270 8380H:28:250 8380HL:28:250"},
    {"Sapphire Rapids", "Xeon", "[3-9]4??", "6-143",
     {0.25, 0.39, 0.56, 1.00}, {0.15, 0.37}, {40, 281, 0.47},
     "4416:20:165 5411:24:165 5412:24:185 5418:24:165 5420:28:205 5423:20:145 5433:20:160 "
     "6403:24:185 6414:32:250 6418:24:185 6421:32:185 6423:28:195 6428:32:185 6430:32:270 "
     "6433:32:205 6438:32:205 6442:24:225 6443:32:195 6448:32:250 6454:32:270 6458:32:350 "
     "8450:28:250 8452:36:300 8454:32:270 8458:44:350 8460:40:330 8461:48:300 8462:32:300 "
     "8468:48:350 8470:52:350 8470N:52:300 8471:52:300 8480:56:350 8490:60:350 9460:40:350 "
     "9462:32:350 9468:48:350 9470:52:350 9480:56:350"},
    {"Emerald Rapids", "Xeon", "[3-8]5??", "6-207",
     {0.14, 0.28, 0.46, 0.94}, {0.17, 0.33}, {48, 303, 0.44},
     "4516:24:185 5512:28:185 5520:28:205 6530:32:270 6538:32:205 6542:24:250 6548:32:250 "
     "6554:36:270 6558:32:350 8558:48:330 8562:32:300 8568:48:350 8570:56:350 8571:52:300 "
     "8580:60:350 8581:60:270 8592:64:350 8593:64:385"},
    {"Sierra Forest", "Xeon", "6[79]??E", "6-175",
     {0.29, 0.41, 0.58, 1.00}, {0.25, 0.30}, {144, 272, 0.33},
     "6710:64:205 6731:96:250 6740:96:250 6746:112:250 6756:128:225 6766:144:250 6780:144:330"},
    {"Granite Rapids", "Xeon", "6[579]??P", "6-173",
     {0.21, 0.34, 0.52, 0.98}, {0.10, 0.40}, {64, 342, 0.50},
     "6513:20:130 6516:20:145 6520:24:210 6521:24:225 6523:24:175 6527:24:255 6530:32:225 "
     "6533:32:205 6543:32:160 6546:32:195 6553:36:235 6556:36:215 6563:38:235 6706:40:235 "
     "6716:40:235 6726:42:235 6728:24:210 6730:32:250 6731:32:245 6732:32:350 6736:36:205 "
     "6737:32:270 6738:32:270 6740:48:270 6741:48:300 6745:32:300 6747:48:330 6748:48:300 "
     "6760:64:330 6761:64:350 6767:64:350 6768:64:330 6774:64:350 6776:64:350 6781:80:350 "
     "6787:86:350 6788:86:350 6944:72:350 6952:96:400 6960:72:500 6972:96:500 6979:120:500 "
     "6980:128:500"},
    {"Naples", "EPYC", "7??1", "23-1",
     {0.17, 0.31, 0.45, 0.61}, {0.19, 0.35}, {32, 183, 0.13},
     "7401:24:170 7451:24:180 7501:32:170 7551:32:180 7601:32:180"},
    {"Rome", "EPYC", "7??2", "23-49",
     {0.22, 0.40, 0.56, 0.77}, {0.15, 0.20}, {48, 201, 0.24},
     "7352:24:155 7402:24:180 7452:32:155 7502:32:180 7532:32:200 7542:32:225 7552:48:200 "
     "7642:48:225 7662:64:225 7702:64:200 7742:64:225 7F72:24:240 7H12:64:280"},
    {"Milan", "EPYC", "7??3", "25-1",
     {0.12, 0.24, 0.41, 0.68}, {0.10, 0.19}, {48, 228, 0.34},
     "7413:24:180 7443:24:200 7453:28:225 7473:24:240 7513:32:200 7543:32:225 7573:32:280 "
     "7643:48:225 7663:56:240 7713:64:225 7763:64:280 7773:64:280"},
    {"Genoa", "EPYC", "9??4", "25-17 25-160",
     {0.10, 0.26, 0.47, 0.76}, {0.10, 0.17}, {96, 344, 0.19},
     "9224:24:200 9254:24:200 9274:24:320 9334:32:210 9354:32:280 9374:32:320 9384:32:320 "
     "9454:48:290 9474:48:360 9534:64:280 9554:64:360 9634:84:290 9654:96:360 9684:96:400 "
     "9734:112:340 9754:128:360"},
    {"Siena", "EPYC", "8??4", "",
     {0.34, 0.47, 0.62, 0.84}, {0.24, 0.21}, {48, 170, 0.39},
     "8224:24:160 8224PN:24:120 8324:32:180 8324PN:32:130 8434:48:200 8434PN:48:155 8534:64:200"},
    {"Turin", "EPYC", "9??5", "26-2 26-17",
     {0.10, 0.26, 0.46, 0.73}, {0.10, 0.15}, {96, 400, 0.36},
     "9255:24:200 9275:24:320 9335:32:210 9355:32:280 9365:36:300 9375:32:320 9455:48:300 "
     "9475:48:400 9535:64:300 9555:64:360 9565:72:400 9575:64:400 9645:96:320 9655:96:400 "
     "9745:128:400 9755:128:500 9825:144:390 9845:160:390 9965:192:500"},
    {"Neoverse N1", "", "", "0x41-0xd0c",
     {0.20, 0.26, 0.34, 0.53}, {0.19, 0.35}, {128, 250, 0.46},
     ""},
};

static const struct pw_cpu_family
    intel = {"Intel", "", "", "", {0.20, 0.34, 0.51, 0.96}, {0.19, 0.47}, {36, 226, 0.50}, ""},
    amd = {"AMD", "", "", "", {0.22, 0.36, 0.53, 0.77}, {0.19, 0.47}, {64, 280, 0.39}, ""},
    other = {"server", "", "", "", {0.20, 0.33, 0.49, 0.90}, {0.19, 0.47}, {48, 258, 0.47}, ""};
/* clang-format on */

static const struct pw_cpu_family *const families_end =
    families + sizeof families / sizeof *families;

enum { NUMBER_SIZE = 16, DIGITS = 4 };

/* "8360Y" and "8360"; or both "E5-2680v4". Empty if the name has none. */
struct model_number {
    char whole[NUMBER_SIZE], plain[NUMBER_SIZE];
};

static bool starts_word(const char *name, const char *at, const char *pattern)
{
    return (at == name || at[-1] == ' ') && fnmatch(pattern, at, 0) == 0;
}

static struct model_number number_in(const char *name)
{
    struct model_number number = {"", ""};
    for (const char *at = name; *at && !*number.whole; at++) {
        if (starts_word(name, at, "E[357]-[0-9][0-9][0-9][0-9]*")) {
            const char *version = strpbrk(at, "vV");
            bool has_version = version && isdigit((unsigned char)version[1]);
            snprintf(number.whole, NUMBER_SIZE, has_version ? "%.7sv%.1s" : "%.7s", at,
                     has_version ? version + 1 : "");
            memcpy(number.plain, number.whole, NUMBER_SIZE);
        } else if (starts_word(name, at, "[0-9][0-9A-Z][0-9][0-9A-Z]*")) {
            snprintf(number.whole, NUMBER_SIZE, "%.*s", (int)strcspn(at, " +"), at);
            snprintf(number.plain, NUMBER_SIZE, "%.*s", DIGITS, at);
        }
    }
    return number;
}

/* In a list with spaces between its entries: what follows the word, or NULL. */
static const char *find_word(const char *list, const char *word, const char *endings)
{
    size_t length = strlen(word);
    for (const char *at = list; length > 0 && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || strchr(endings, at[length])))
            return at + length;
    return NULL;
}

static const struct pw_cpu_family *family_of_number(const char *name, const char *number)
{
    for (const struct pw_cpu_family *family = families; family < families_end; family++)
        if (*number && strcasestr(name, family->brand) && fnmatch(family->numbers, number, 0) == 0)
            return family;
    return NULL;
}

static const struct pw_cpu_family *family_of_id(const struct pw_hardware *hardware)
{
    const char *id = hardware->cpu_id, *name = hardware->cpu_model;
    bool is_intel = strstr(id, "GenuineIntel-") == id, is_amd = strstr(id, "AuthenticAMD-") == id;
    for (const struct pw_cpu_family *family = families; family < families_end; family++)
        if (find_word(family->ids, is_intel || is_amd ? strchr(id, '-') + 1 : id, " ") &&
            is_intel == (strcmp(family->brand, "Xeon") == 0))
            return family;
    if (is_intel || strcasestr(name, "Intel"))
        return &intel;
    return is_amd || strstr(name, "AMD") ? &amd : &other;
}

struct pw_cpu_rating pw_rate_cpu(const struct pw_hardware *hardware)
{
    struct model_number number = number_in(hardware->cpu_model);
    const struct pw_cpu_family *family = family_of_number(hardware->cpu_model, number.whole);
    family = family ? family : family_of_number(hardware->cpu_model, number.plain);
    if (!family)
        return (struct pw_cpu_rating){family_of_id(hardware)};
    const char *entry = find_word(family->models, number.whole, ":");
    entry = entry ? entry : find_word(family->models, number.plain, ":");
    if (!entry)
        return (struct pw_cpu_rating){family};
    char *rest;
    int cores = (int)strtol(entry + 1, &rest, 10);
    return (struct pw_cpu_rating){family, cores, (int)strtol(rest + 1, NULL, 10)};
}
