/* File I/O through C++ streams, with an exception and a string stream in between. */
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

int main()
{
    std::vector<char> block(100000, ' ');
    std::ofstream out("field.txt");
    for (int i = 0; i < 20000; i++)
        out << i / 7.0 << ' ' << float(i) / 3.0F << ' ' << i << '\n'; /* text */
    out.flush();
    try {
        double number;
        std::ifstream missing;
        missing.exceptions(std::ios::failbit);
        missing >> number;
    } catch (const std::exception &) {
        std::cout << "thrown" << std::endl;
    }
    out.write(block.data(), static_cast<std::streamsize>(block.size())); /* block */
    out.close();

    double sum = 0, number;
    std::ifstream in("field.txt");
    while (in >> number) /* input */
        sum += number;
    std::ostringstream text;
    text << sum; /* string */
    std::cout << text.str() << std::endl;
}
