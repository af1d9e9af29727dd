// A Qt program that knows nothing of Sluice. It asks three times, a second apart.
#include <QCoreApplication>
#include <QSerialPort>
#include <QTimer>
#include <cstdio>

int main(int count, char** arguments) {
    const QCoreApplication application{count, arguments};
    QSerialPort port{"ttyUSB0"};
    if (!port.open(QIODevice::ReadWrite)) {
        std::fprintf(stderr, "%s\n", qPrintable(port.errorString()));
        return 1;
    }
    QTimer timer;
    int answers = 0;
    QObject::connect(&timer, &QTimer::timeout, [&] { port.write("LEVEL?\n"); });
    QObject::connect(&port, &QSerialPort::readyRead, [&] {
        while (port.canReadLine()) {
            std::printf("answer %d is %s", ++answers, port.readLine().constData());
        }
        if (answers == 3) {
            QCoreApplication::quit();
        }
    });
    timer.start(1000);
    return QCoreApplication::exec();
}
